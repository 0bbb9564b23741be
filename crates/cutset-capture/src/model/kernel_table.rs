//! Writes a launch as the table of a kernel.

use cutset_layer::recipe::Macro;
use cutset_layer::trace::{Image, Passed, Sampler, Sizes};
use cutset_model::draft::TypeTables;
use cutset_model::image::{Addressing, ChannelOrder, ChannelType, Filter};
use cutset_model::kernel::Access;
use toml_edit::{Array, InlineTable, Item, Table, Value, value};

use super::role::Role;
use super::values;

const AXES: [&str; 3] = ["WG_X", "WG_Y", "WG_Z"];
/// GPUs allow no longer groups.
const MAX_GROUP_LENGTH: usize = 1024;

/// `accesses` has an entry for each port. The error says what a model cannot describe, after the kernel's name.
pub fn of(role: &Role, accesses: &[Access], types: &mut TypeTables) -> Result<Table, String> {
    let program = &role.program;
    let Sizes { dimensions, global, local, offset } = role.call().sizes;
    let mut table = Table::new();
    table["source"] = value(&program.source);
    table["entry"] = value(&role.call().entry);
    if !program.options.is_empty() {
        table["options"] = value(Array::from_iter(&program.options));
    }
    table["global"] = value(values::list(&global[..dimensions]));
    if offset != [0; 3] {
        table["offset"] = value(values::list(&offset[..dimensions]));
    }

    let mut space = Space::default();
    if role.has_free_groups() {
        let names: Vec<_> = AXES[..dimensions].iter().map(|axis| program.free_name(axis)).collect();
        for (axis, name) in names.iter().enumerate() {
            space.add(name, values::list(&group_lengths(global[axis], local[axis])), (local[axis] as i64).into());
        }
        table["local"] = value(Array::from_iter(names));
        if local[0] == 0 {
            table["auto_local"] =
                value(Value::from(true).decorated(" ", "   # 0 leaves the size to the driver, as the program does"));
        }
    } else if local[0] != 0 {
        table["local"] = value(values::list(&local[..dimensions]));
    }
    for Macro { name, body } in &program.parameters {
        let integer = body.parse::<i64>().ok().filter(|integer| integer.to_string() == *body);
        let only = integer.map_or(Value::from(body), Value::from);
        space.add(name, Array::from_iter([only.clone()]).into(), only);
    }
    table["baseline"] = value(space.baseline);

    let arguments = (0..role.snapshot().arguments.len()).map(|position| argument(role, position, accesses, types));
    table["args"] = value(values::lines(arguments.collect::<Result<Vec<_>, _>>()?));
    if !space.parameters.is_empty() {
        table["parameters"] = Item::Table(space.parameters);
    }
    Ok(table)
}

#[derive(Default)]
struct Space {
    parameters: Table,
    baseline: InlineTable,
}

impl Space {
    fn add(&mut self, name: &str, candidates: Value, the_programs: Value) {
        self.parameters.insert(name, value(candidates));
        self.baseline.insert(name, the_programs);
    }
}

/// The global size stays as it is, since the kernel may not check its bounds.
fn group_lengths(global: usize, the_programs: usize) -> Vec<usize> {
    let mut lengths: Vec<_> =
        (1..=global.min(MAX_GROUP_LENGTH)).filter(|length| global.is_multiple_of(*length)).collect();
    if let Err(position) = lengths.binary_search(&the_programs) {
        lengths.insert(position, the_programs);
    }
    lengths
}

fn argument(role: &Role, position: usize, accesses: &[Access], types: &mut TypeTables) -> Result<Value, String> {
    let snapshot = role.snapshot();
    let own = &snapshot.arguments[position];
    let mut table = InlineTable::from_iter([("name", &own.name)]);
    let mut typed = |table: &mut InlineTable| {
        let element = role
            .element(position)
            .ok_or_else(|| format!("takes a `{}`, which a model has no type for", own.type_name))?;
        types.add(&element);
        table.insert("type", types.name_of(&element).into());
        Ok::<_, String>(element.laid_out())
    };
    match &own.passed {
        Passed::Bytes(_) => {
            let element = typed(&mut table)?;
            let in_a_set = |launch: &usize| match &role.history.snapshot(*launch).arguments[position].passed {
                Passed::Bytes(bytes) => &bytes[..],
                _ => unreachable!("the sets are alike"),
            };
            table.insert("value", values::of(&element, &role.launches.iter().map(in_a_set).collect::<Vec<_>>()));
        }
        Passed::LocalBytes(bytes) => {
            let count = bytes / typed(&mut table)?.bytes();
            table.insert("local", (count as i64).into());
        }
        Passed::Sampler(given) => {
            table.insert("sampler", sampler(*given).ok_or("takes a sampler that a model cannot describe")?.into());
        }
        Passed::Memory(None) => {
            table.insert("null", true.into());
        }
        Passed::Memory(Some(memory)) => {
            if let Some(image) = memory.place.image {
                add_image(&mut table, image).ok_or("takes an image in a format that a model cannot describe")?;
            } else {
                let count = memory.place.bytes / typed(&mut table)?.bytes();
                table.insert("shape", values::list(&[count]));
            }
            let port = snapshot.ports.iter().position(|port| port.arguments.contains(&position));
            table.insert("access", access_name(accesses[port.expect("all memory has a port")]).into());
        }
    }
    Ok(table.into())
}

pub fn access_name(access: Access) -> &'static str {
    match access {
        Access::Read => "read",
        Access::Write => "write",
        Access::ReadWrite => "read_write",
    }
}

fn add_image(table: &mut InlineTable, Image { dimensions, order, channel, extents }: Image) -> Option<()> {
    table.insert("image", ChannelOrder::NAMED.iter().find(|(_, own)| own.code() == order)?.0.into());
    table.insert("type", ChannelType::NAMED.iter().find(|(_, own)| own.code() == channel)?.0.into());
    table.insert("shape", values::list(&extents[..dimensions].iter().rev().copied().collect::<Vec<_>>()));
    Some(())
}

fn sampler(Sampler { is_normalized, addressing, filter }: Sampler) -> Option<InlineTable> {
    let mut table = InlineTable::from_iter([("normalized", is_normalized)]);
    table.insert("addressing", Addressing::NAMED.iter().find(|(_, own)| own.code() == addressing)?.0.into());
    table.insert("filter", Filter::NAMED.iter().find(|(_, own)| own.code() == filter)?.0.into());
    Some(table)
}
