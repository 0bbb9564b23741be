//! One configuration as a `cutset_details`: the text that was tuned, and all that its launches are passed.

use std::collections::HashMap;

use cutset_model::data::Scalar;
use cutset_plan::launch::{Launch, Program};

use super::arguments::argument;
use super::syntax::{Array, Definitions, braced, double, literal, literal_or_null};
use crate::host::data::{Configured, ParameterValue, Port};

/// The sources that the header has so far, each with the names of its pieces. Configurations share them.
#[derive(Default)]
pub(super) struct Sources<'a> {
    pieces: HashMap<&'a str, Vec<String>>,
    /// The array of each program, by its number.
    arrays: HashMap<String, Array>,
}

/// Defines the arrays that the struct points to, and returns its initialiser. `number` tells those from others'.
pub(super) fn details<'a>(
    definitions: &mut Definitions,
    sources: &mut Sources<'a>,
    number: usize,
    configured: &'a Configured,
) -> String {
    let launch = &configured.launch;
    let parameters: Vec<_> = configured.parameters.iter().map(parameter).collect();
    braced(&[
        &sources.define(definitions, &number.to_string(), launch.program()),
        &literal(&launch.program().options.join(" ")),
        &definitions.array("cutset_parameter", &format!("parameters_{number}"), &parameters),
        &buffers(definitions, number, &configured.ports, launch),
        &steps(definitions, number, configured).pointer,
    ])
}

impl<'a> Sources<'a> {
    /// `number` tells the program's arrays from others'.
    pub fn define(&mut self, definitions: &mut Definitions, number: &str, program: &'a Program) -> Array {
        let mut pieces = definitions.pieces(&format!("macros_{number}"), &program.definitions());
        let define = || definitions.pieces(&format!("source_{number}"), &program.source);
        pieces.extend_from_slice(self.pieces.entry(&program.source).or_insert_with(define));
        let array = definitions.array("const char *", &format!("sources_{number}"), &pieces);
        self.arrays.insert(number.to_owned(), array.clone());
        array
    }

    /// The array of a configuration whose details are defined.
    pub fn of_configuration(&self, number: usize) -> Array {
        self.arrays[&number.to_string()].clone()
    }
}

fn parameter(ParameterValue { name, value, macro_body }: &ParameterValue) -> String {
    braced(&[&literal(name), &literal(macro_body), &double(value.as_float().unwrap_or(0.0))])
}

/// One for each of the launch's slots.
fn buffers(definitions: &mut Definitions, number: usize, ports: &[Port], launch: &Launch) -> Array {
    let private: Vec<_> = (launch.private.iter())
        .map(|buffer| Port {
            argument: buffer.name.clone(),
            from: None,
            to: None,
            bytes: buffer.bytes,
            image: buffer.image,
        })
        .collect();
    let mut buffers = Vec::new();
    for (slot, port) in ports.iter().chain(&private).enumerate() {
        let pattern = launch.fills.iter().find(|(filled, _)| *filled == slot).map_or(&[][..], |(_, pattern)| pattern);
        let fill = definitions.numbers(Scalar::U8, &format!("fill_{number}_{slot}"), pattern);
        buffers.push(braced(&[
            &literal(&port.argument),
            &literal_or_null(port.from.as_deref()),
            &literal_or_null(port.to.as_deref()),
            &port.bytes,
            &fill.pointer,
            &fill.count,
        ]));
    }
    definitions.array("cutset_buffer", &format!("buffers_{number}"), &buffers)
}

fn steps(definitions: &mut Definitions, number: usize, configured: &Configured) -> Array {
    let mut steps = Vec::new();
    for (step_number, step) in configured.launch.steps.iter().enumerate() {
        let mut arguments = Vec::new();
        for (position, own) in step.arguments.iter().enumerate() {
            arguments.push(argument(
                definitions,
                &format!("values_{number}_{step_number}_{position}"),
                configured,
                own,
            ));
        }
        let arguments = definitions.array("cutset_argument", &format!("arguments_{number}_{step_number}"), &arguments);
        steps.push(braced(&[&arguments]));
    }
    definitions.array("cutset_step", &format!("steps_{number}"), &steps)
}
