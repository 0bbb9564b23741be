//! Models as people write them.

mod applications;
mod attachments;
mod cuda;
mod limits;
mod models;
mod sources;
mod support;
mod t1;
