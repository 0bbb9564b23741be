//! Records launches with the contents of their memory, and what moves data between them.

mod arguments;
mod completion;
mod journal;
mod launches;
mod places;
mod policy;
mod reading;
mod transfers;

use super::api::Table;

pub fn install(table: &mut Table) {
    arguments::install(table);
    completion::install(table);
    launches::install(table);
    transfers::install(table);
}
