//! Finding candidates in the whole reference: by seeds, or by tiles that cover all of it.

mod build;
mod index;
mod seeds;
mod tiles;

pub(crate) use self::index::Index;
pub(crate) use self::seeds::{Prospect, Seeder};
pub(crate) use self::tiles::Tiles;

pub(crate) enum Search {
    Seeded(Index),
    Exhaustive(Tiles),
}
