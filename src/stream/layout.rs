//! How the records of a run lie, and how far they may be from each other.

#[derive(Clone, Copy, Default)]
pub(crate) struct Layout {
    /// The records of a template are joined if they lie within so many bytes of its first.
    pub buffer_bytes: u64,
    /// Templates stand together.
    pub is_grouped: bool,
    /// The input counts as sorted, up to its first descent.
    pub is_sorted: bool,
    /// In sorted input, a missing mate or part is awaited for so many bases too, whatever the depth.
    pub mate_distance: u64,
    /// How many bases a record of sorted input may move, if the output is to stay sorted.
    pub reach: Option<i64>,
    /// The flag for whose sake a descent is an error.
    pub needs_order: Option<&'static str>,
}
