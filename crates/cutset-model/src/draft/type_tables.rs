//! Writes the structs of a draft's arguments as its `[types]`.

use std::rc::Rc;

use indexmap::IndexMap;
use toml_edit::{Array, InlineTable, Item, Table, Value};

use super::structs::{ElementDraft, FieldDraft, StructDraft};
use crate::data::Element;

/// The structs by their names in the model. Each comes after those in it.
#[derive(Default)]
pub struct TypeTables(IndexMap<String, Rc<StructDraft>>);

impl TypeTables {
    pub fn add(&mut self, element: &ElementDraft) {
        let ElementDraft::Struct(own) = element else { return };
        if self.0.values().any(|known| known == own) {
            return;
        }
        for field in &own.fields {
            self.add(&field.element);
        }
        // Under other macros, two kernels may have different structs of one name.
        let mut name = own.name.clone();
        while self.0.contains_key(&name) || Element::from_name(&name).is_some() {
            name += "_";
        }
        self.0.insert(name, own.clone());
    }

    pub fn name_of(&self, element: &ElementDraft) -> String {
        match element {
            ElementDraft::Plain(plain) => plain.to_string(),
            ElementDraft::Struct(own) => {
                self.0.iter().find(|(_, known)| *known == own).expect("it was added").0.clone()
            }
        }
    }

    /// `None` if there is no struct.
    pub fn table(&self) -> Option<Table> {
        let mut all = Table::from_iter(self.0.iter().map(|(name, own)| (name, Item::Table(self.struct_table(own)))));
        all.set_implicit(true);
        (!self.0.is_empty()).then_some(all)
    }

    fn struct_table(&self, own: &StructDraft) -> Table {
        let mut table = Table::new();
        if own.attributes.is_packed {
            table["packed"] = toml_edit::value(true);
        }
        if let Some(bytes) = own.attributes.align {
            table["align"] = toml_edit::value(bytes as i64);
        }
        let mut fields = Array::new();
        for field in &own.fields {
            fields.push_formatted(Value::from(self.field(field)).decorated("\n  ", ""));
        }
        fields.set_trailing_comma(true);
        fields.set_trailing("\n");
        table["fields"] = toml_edit::value(fields);
        table
    }

    fn field(&self, FieldDraft { name, element, shape, align }: &FieldDraft) -> InlineTable {
        let mut keys: Vec<(&str, Value)> = vec![("name", name.into()), ("type", self.name_of(element).into())];
        match shape[..] {
            [] => {}
            [count] => keys.push(("count", (count as i64).into())),
            _ => keys.push(("count", Array::from_iter(shape.iter().map(|extent| *extent as i64)).into())),
        }
        keys.extend(align.map(|bytes| ("align", (bytes as i64).into())));
        InlineTable::from_iter(keys)
    }
}
