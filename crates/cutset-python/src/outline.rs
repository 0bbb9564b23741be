//! What Python must know of a model to make arrays of its buffers.

use cutset_model::data::{Field, Type};
use cutset_model::model::{Buffer, BufferId, Model, Task};
use serde_json::{Value, json};

/// A cost graph is `None`, and has neither buffers nor tasks with data.
pub fn of(model: Option<&Model>) -> Value {
    let Some(model) = model else { return json!({ "name": "cost graph", "buffers": [], "tasks": [] }) };
    let buffers: Vec<_> = model.buffers.iter().map(buffer).collect();
    let tasks: Vec<_> = model.tasks.iter().map(|own| task(model, own)).collect();
    json!({ "name": model.name, "buffers": buffers, "tasks": tasks })
}

fn buffer(buffer: &Buffer) -> Value {
    let layout = buffer.layout_or_bytes();
    json!({
        "name": buffer.name,
        "element": element(&layout.element),
        "shape": layout.shape,
        "is_typed": buffer.layout.is_some(),
    })
}

fn element(own: &Type) -> Value {
    let field = |field: &Field| json!({ "name": field.name, "element": element(&field.element), "shape": field.shape, "offset": field.offset });
    match own {
        Type::Plain(plain) => json!({ "scalar": plain.scalar, "lanes": plain.stored_lanes() }),
        Type::Struct(own) => json!({ "fields": own.fields.iter().map(field).collect::<Vec<_>>(), "bytes": own.bytes }),
    }
}

fn task(model: &Model, task: &Task) -> Value {
    let name = |buffer: Option<BufferId>| buffer.map(|id| &model[id].name);
    let mut ports = Vec::new();
    for port in &task.ports {
        ports.push(json!({ "argument": port.argument, "reads": name(port.from), "writes": name(port.to) }));
    }
    json!({ "name": task.name, "kernel": task.kernel.as_ref().map(|kernel| &kernel.name), "ports": ports })
}
