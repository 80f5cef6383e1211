//! What all workers share, and none changes.

use std::sync::Arc;

use crate::contigs::Contigs;
use crate::reference::Reference;
use crate::search::Search;
use crate::settings::Settings;
use crate::survey::Survey;

#[derive(Clone)]
pub(crate) struct Context {
    pub settings: Settings,
    pub survey: Survey,
    pub reference: Arc<Reference>,
    pub contigs: Arc<Contigs>,
    pub search: Option<Arc<Search>>,
}
