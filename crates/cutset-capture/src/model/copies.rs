//! The kernel that moves a part of one buffer into another, since an edge of a model carries whole buffers.

use std::io;
use std::path::Path;

use cutset_layer::trace::{Pitched, Region};
use cutset_model::kernel::Access;
use toml_edit::{InlineTable, Table, Value, value};

use super::kernel_table::access_name;
use super::programs::{COPY_SOURCE, FOLDER};
use super::values;

pub const SOURCE_ARGUMENT: &str = "source";
pub const TARGET_ARGUMENT: &str = "target";

pub fn write_source(model_folder: &Path) -> io::Result<()> {
    std::fs::write(model_folder.join(source_path()), include_str!("copy_region.cl"))
}

pub fn kernel_table(region: Region, source_bytes: usize, target_bytes: usize, target_access: Access) -> Table {
    let buffer = |name: &str, bytes, access| {
        let keys = [
            ("name", name.into()),
            ("type", "u8".into()),
            ("shape", values::list(&[bytes])),
            ("access", access_name(access).into()),
        ];
        Value::from(InlineTable::from_iter(keys))
    };
    let place = |name: &str, Pitched { start, row_pitch, slice_pitch }| {
        let keys = [
            ("name", name.into()),
            ("type", "u64x3".into()),
            ("value", values::list(&[start, row_pitch, slice_pitch])),
        ];
        Value::from(InlineTable::from_iter(keys))
    };
    let mut table = Table::new();
    table["source"] = value(source_path());
    table["entry"] = value(COPY_SOURCE);
    table["global"] = value(values::list(&region.extents));
    table["baseline"] = value(InlineTable::new());
    table["args"] = value(values::lines([
        buffer(SOURCE_ARGUMENT, source_bytes, Access::Read),
        buffer(TARGET_ARGUMENT, target_bytes, target_access),
        place("from", region.from),
        place("to", region.to),
    ]));
    table
}

fn source_path() -> String {
    format!("{FOLDER}/{COPY_SOURCE}.cl")
}
