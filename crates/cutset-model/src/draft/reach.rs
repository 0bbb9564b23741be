//! Works out how far a kernel reaches into each of its arrays, by running its code on ranges in place of numbers.
//!
//! Every branch counts as taken, so a reach may be too far. It is infinite where an index cannot be followed.

use super::interval::Interval;
use super::syntax::{self, Expression, Loop, Statement};
use super::types::{Type, Types};
use super::unit::{Item, Parameter, Unit};
use super::value::{Pointee, Pointer, UNKNOWN, Value, is_float};

/// Integer buffers hold random values below this, unless a model says otherwise.
const INTEGER_DATA: f64 = 100.0;
const MAX_CALL_DEPTH: usize = 6;
/// After so many calls, no more are followed.
const MAX_CALLS: usize = 2000;
/// A loop that multiplies or divides its counter ends within this many trips.
const GEOMETRIC_TRIPS: f64 = 16.0;

/// One dimension of a launch.
#[derive(Debug, Clone, Copy)]
pub(super) struct Extent {
    pub global: f64,
    pub local: f64,
}

/// What a launch does.
pub(super) struct Reach {
    /// For each argument.
    pub arrays: Vec<ArrayUse>,
    /// How often a work-item runs its innermost loop, as far as that is known.
    pub trips: f64,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct ArrayUse {
    pub bytes: f64,
    pub is_read: bool,
    pub is_written: bool,
}

/// `scalars` has an entry for each argument: its value, if it is an integer.
pub(super) fn of_kernel(unit: &Unit, kernel: &Item, extents: &[Extent], scalars: &[Option<f64>]) -> Reach {
    let parameters = kernel.function.iter().flat_map(|function| &function.parameters);
    let argument = |(position, parameter): (usize, &Parameter)| match &parameter.declared {
        Some(declared) if declared.is_pointer => {
            Value::Pointer(Pointer { array: position, bytes: Interval::exactly(0.0), element: Pointee::of(declared) })
        }
        _ => Value::Number(scalars[position].map_or(Interval::ANY, Interval::exactly)),
    };
    let mut machine = Machine {
        unit,
        extents,
        variables: Vec::new(),
        loops: Vec::new(),
        returned: None,
        call_depth: 0,
        calls: 0,
        reach: Reach { arrays: vec![ArrayUse::default(); scalars.len()], trips: 1.0 },
    };
    machine.call(kernel, parameters.enumerate().map(argument).collect());
    machine.reach
}

/// The value of an expression of integers, and of the names that `lookup` knows.
pub(super) fn constant(words: &[&str], types: &Types, lookup: &impl Fn(&str) -> Option<i64>) -> Option<i64> {
    fn range(expression: &Expression, lookup: &impl Fn(&str) -> Option<i64>) -> Option<Interval> {
        match expression {
            Expression::Integer(value) => Some(Interval::exactly(*value as f64)),
            Expression::Name(name) => Some(Interval::exactly(lookup(name)? as f64)),
            Expression::Binary(operator, left, right) => {
                Some(range(left, lookup)?.apply(operator, range(right, lookup)?))
            }
            _ => None,
        }
    }
    range(&syntax::expression(words, types)?, lookup)?.as_exact().map(|value| value as i64)
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Read,
    Write,
    Both,
}

struct TrackedVariable {
    name: String,
    /// `None` until it is first set.
    value: Option<Value>,
    is_float: bool,
    /// How many loops stood around its declaration.
    loop_depth: usize,
    /// Whether a running loop's condition bounds it, whatever is added to it.
    is_bounded: bool,
}

struct Machine<'a> {
    unit: &'a Unit,
    extents: &'a [Extent],
    /// The innermost come last.
    variables: Vec<TrackedVariable>,
    /// The number of trips of each running loop.
    loops: Vec<f64>,
    returned: Option<Value>,
    call_depth: usize,
    calls: usize,
    reach: Reach,
}

impl Machine<'_> {
    fn call(&mut self, function: &Item, arguments: Vec<Value>) -> Value {
        let callers_variables = std::mem::take(&mut self.variables);
        let callers_result = self.returned.take();
        self.call_depth += 1;
        self.calls += 1;
        for (parameter, value) in function.function.iter().flat_map(|own| &own.parameters).zip(arguments) {
            self.declare(&parameter.name, parameter.declared.as_ref(), Some(value));
        }
        self.run(&syntax::statement(&function.body(), &self.unit.types));
        self.call_depth -= 1;
        self.variables = callers_variables;
        std::mem::replace(&mut self.returned, callers_result).unwrap_or(UNKNOWN)
    }

    fn declare(&mut self, name: &str, declared: Option<&Type>, value: Option<Value>) {
        self.variables.push(TrackedVariable {
            name: name.to_owned(),
            value: value.map(|value| declared.map_or(value, |declared| value.converted(declared))),
            is_float: declared.is_some_and(is_float),
            loop_depth: self.loops.len(),
            is_bounded: false,
        });
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.variables.iter().rposition(|variable| variable.name == name)
    }

    fn run(&mut self, statement: &Statement) {
        let scope = self.variables.len();
        match statement {
            Statement::Declare(variables) => {
                for variable in variables {
                    let value = variable.value.as_ref().map(|value| self.evaluate(value));
                    self.declare(variable.name, Some(&variable.declared), value);
                }
                return;
            }
            Statement::Evaluate(expression) => _ = self.evaluate(expression),
            Statement::Return(expression) => {
                let value = self.evaluate(expression);
                self.returned = Some(self.returned.map_or(value, |earlier| self.either(earlier, value)));
            }
            Statement::Block(statements) => {
                for statement in statements {
                    self.run(statement);
                }
            }
            Statement::Choose(condition, branches) => {
                self.evaluate(condition);
                for branch in branches {
                    self.run(branch);
                }
            }
            Statement::Loop(repeated) => self.run_loop(repeated),
            Statement::Unread(words) => {
                for word in words {
                    let value = self.evaluate(&Expression::Name(word));
                    self.lose_track(value);
                }
            }
        }
        self.variables.truncate(scope);
    }

    fn run_loop(&mut self, repeated: &Loop) {
        // The start sets its counter anew, and does not add to what an earlier loop left in it.
        if let Statement::Evaluate(Expression::Assign { operator: "", target, value }) = &repeated.start
            && let Expression::Name(name) = **target
            && let Some(position) = self.position(name)
        {
            self.variables[position].value = Some(self.evaluate(value));
        } else {
            self.run(&repeated.start);
        }
        let counter = self.bound_counter(&repeated.condition, &repeated.step);
        self.loops.push(counter.map_or(f64::INFINITY, |(_, trips)| trips));
        let known_trips: f64 = self.loops.iter().filter(|trips| trips.is_finite()).product();
        self.reach.trips = self.reach.trips.max(known_trips);

        self.evaluate(&repeated.step);
        self.evaluate(&repeated.condition);
        self.run(&repeated.body);
        self.loops.pop();
        if let Some((position, _)) = counter {
            self.variables[position].is_bounded = false;
        }
    }

    /// Gives the variable that a loop's condition compares its whole range. Returns it, and the number of trips.
    fn bound_counter(&mut self, condition: &Expression, step: &Expression) -> Option<(usize, f64)> {
        let Expression::Binary(comparison, left, right) = condition else { return None };
        if *comparison == "&&" {
            return self.bound_counter(left, step).or_else(|| self.bound_counter(right, step));
        }
        let Expression::Name(name) = **left else { return None };
        let position = self.position(name)?;
        let Some(Value::Number(start)) = self.variables[position].value else { return None };
        let limit = self.number(right);
        let range = match *comparison {
            "<" | "!=" if limit.high > start.low => Interval { low: start.low, high: limit.high - 1.0 },
            "<=" => Interval { low: start.low, high: limit.high.max(start.low) },
            "<" | "!=" | ">" | ">=" => Interval { low: limit.low.min(start.low), high: start.high },
            _ => return None,
        };
        let span = range.high - range.low + 1.0;
        let trips = match step {
            Expression::Assign { operator: "+" | "-", value, .. } => (span / self.number(value).low.max(1.0)).ceil(),
            Expression::Assign { operator: "*" | "/" | "<<" | ">>", .. } => span.min(GEOMETRIC_TRIPS),
            _ => span,
        };
        self.variables[position].value = Some(Value::Number(range));
        self.variables[position].is_bounded = true;
        Some((position, trips))
    }

    fn number(&mut self, expression: &Expression) -> Interval {
        self.evaluate(expression).number()
    }

    fn evaluate(&mut self, expression: &Expression) -> Value {
        match expression {
            Expression::Integer(value) => Value::Number(Interval::exactly(*value as f64)),
            Expression::Opaque => UNKNOWN,
            Expression::Name(name) => self.position(name).and_then(|at| self.variables[at].value).unwrap_or(UNKNOWN),
            Expression::Unary("&", operand) => self.address(operand).map_or(UNKNOWN, Value::Pointer),
            Expression::Unary(operator, operand) => {
                let range = self.number(operand);
                Value::Number(match *operator {
                    "!" => Interval::TRUTH,
                    "~" => Interval::exactly(-1.0).apply("-", range),
                    _ => Interval::exactly(0.0).apply(operator, range),
                })
            }
            Expression::Binary(operator, left, right) => self.evaluate(left).apply(operator, self.evaluate(right)),
            Expression::Assign { operator, target, value } => {
                let value = self.evaluate(value);
                self.assign(operator, target, value)
            }
            Expression::Conditional { condition, then, otherwise } => {
                self.evaluate(condition);
                let then = self.evaluate(then);
                let otherwise = self.evaluate(otherwise);
                self.either(then, otherwise)
            }
            Expression::Index(..) => match self.address(expression) {
                Some(pointer) => self.touch(pointer, 1.0, Direction::Read),
                None => UNKNOWN,
            },
            Expression::Member(whole) => {
                let value = self.evaluate(whole);
                self.lose_track(value);
                Value::Number(value.number())
            }
            Expression::Call(name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.evaluate(argument)).collect();
                self.call_by_name(name, arguments)
            }
            Expression::Cast(target, operand) => self.evaluate(operand).converted(target),
            Expression::List(items) => {
                let ranges: Vec<_> = items.iter().map(|item| self.number(item)).collect();
                Value::Number(ranges.into_iter().reduce(Interval::union).unwrap_or(Interval::ANY))
            }
        }
    }

    /// Where the expression lies, if that is in one of the kernel's arguments.
    fn address(&mut self, place: &Expression) -> Option<Pointer> {
        match place {
            // An array in a struct lies within that struct.
            Expression::Index(array, index) if is_in_a_struct(array) => {
                self.evaluate(index);
                self.address(array)
            }
            Expression::Index(array, index) => match self.evaluate(array).apply("+", self.evaluate(index)) {
                Value::Pointer(pointer) => Some(pointer),
                Value::Number(_) => None,
            },
            Expression::Member(whole) => self.address(whole),
            Expression::Name(name) => {
                // Whoever has a variable's address may store anything in it.
                let position = self.position(name)?;
                self.lose_track(self.variables[position].value.unwrap_or(UNKNOWN));
                self.variables[position].value = Some(UNKNOWN);
                None
            }
            _ => {
                self.evaluate(place);
                None
            }
        }
    }

    fn assign(&mut self, operator: &str, target: &Expression, operand: Value) -> Value {
        let position = match target {
            Expression::Name(name) => self.position(name),
            Expression::Member(whole) => return self.assign(operator, whole, operand),
            _ => None,
        };
        let Some(position) = position else {
            self.lose_track(operand);
            let Some(pointer) = self.address(target) else { return UNKNOWN };
            // The fields that are not set keep what they had.
            let keeps_some = !operator.is_empty() || pointer.element.is_some_and(|own| own.is_struct);
            return self.touch(pointer, 1.0, if keeps_some { Direction::Both } else { Direction::Write });
        };
        let TrackedVariable { value: old, is_float, loop_depth, is_bounded, .. } = self.variables[position];
        let trips: f64 = self.loops[loop_depth..].iter().product();
        let new = match (operator, old) {
            _ if is_float => UNKNOWN,
            (_, Some(old)) if is_bounded => old,
            ("", None) => operand,
            ("", Some(old)) => self.either(old, operand),
            (_, None) => UNKNOWN,
            ("+" | "-", Some(old)) => {
                let total = operand.number().apply("*", Interval { low: 0.0, high: trips });
                old.apply(operator, Value::Number(total))
            }
            ("*" | "<<", Some(_)) if trips > 1.0 => UNKNOWN,
            (_, Some(old)) => self.either(old, old.apply(operator, operand)),
        };
        self.variables[position].value = Some(new);
        new
    }

    fn call_by_name(&mut self, name: &str, arguments: Vec<Value>) -> Value {
        if let Some((function, _)) = self.unit.function(name)
            && self.call_depth < MAX_CALL_DEPTH
            && self.calls < MAX_CALLS
        {
            return self.call(function, arguments);
        }
        let lanes = name.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap_or(1.0);
        let vector_at =
            |pointer: Pointer, index: Value| pointer.advanced(index.number().apply("*", Interval::exactly(lanes)));
        match arguments[..] {
            [index, Value::Pointer(from)] if name.starts_with("vload") => {
                self.touch(vector_at(from, index), lanes, Direction::Read)
            }
            [_, index, Value::Pointer(to)] if name.starts_with("vstore") => {
                self.touch(vector_at(to, index), lanes, Direction::Write)
            }
            [Value::Pointer(cell), ..] if name.starts_with("atom") => {
                self.touch(cell, 1.0, Direction::Both);
                UNKNOWN
            }
            _ => {
                for argument in &arguments {
                    self.lose_track(*argument);
                }
                let ranges: Vec<_> = arguments.into_iter().map(Value::number).collect();
                Value::Number(self.built_in(name, &ranges))
            }
        }
    }

    fn built_in(&self, name: &str, arguments: &[Interval]) -> Interval {
        let axis = arguments.first().and_then(|axis| self.extents.get(axis.as_exact()? as usize));
        let Extent { global, local } = axis.copied().unwrap_or(Extent { global: 1.0, local: 1.0 });
        match (name, arguments) {
            ("get_global_id", _) => Interval::below(global),
            ("get_local_id", _) => Interval::below(local),
            ("get_group_id", _) => Interval::below(global / local),
            ("get_global_size", _) => Interval::exactly(global),
            ("get_local_size", _) => Interval::exactly(local),
            ("get_num_groups", _) => Interval::exactly(global / local),
            ("get_global_offset", _) => Interval::exactly(0.0),
            ("min" | "fmin", [a, b]) => a.min(*b),
            ("max" | "fmax", [a, b]) => a.max(*b),
            ("clamp", [value, low, high]) => value.max(*low).min(*high),
            ("abs", [value]) => Interval { low: 0.0, high: value.magnitude() },
            ("mul24", [a, b]) => a.apply("*", *b),
            ("mad24", [a, b, c]) => a.apply("*", *b).apply("+", *c),
            ("select", [a, b, _]) => a.union(*b),
            (_, [value]) if name.starts_with("convert_") => *value,
            _ => Interval::ANY,
        }
    }

    /// Notes an access to `count` elements, and returns what a read of them gives.
    fn touch(&mut self, pointer: Pointer, count: f64, direction: Direction) -> Value {
        let array = &mut self.reach.arrays[pointer.array];
        array.bytes = array.bytes.max(pointer.bytes.high + count * pointer.element_bytes());
        array.is_read |= direction != Direction::Write;
        array.is_written |= direction != Direction::Read;
        let holds_given_integers = !array.is_written && pointer.element.is_some_and(|own| !own.is_float);
        Value::Number(if holds_given_integers { Interval::below(INTEGER_DATA) } else { Interval::ANY })
    }

    /// Notes that anything may be done through the value, if it is a pointer.
    fn lose_track(&mut self, value: Value) {
        if let Value::Pointer(pointer) = value {
            self.touch(pointer, f64::INFINITY, Direction::Both);
        }
    }

    /// A value that covers both.
    fn either(&mut self, a: Value, b: Value) -> Value {
        match (a, b) {
            (Value::Pointer(a), Value::Pointer(b)) if a.array == b.array => {
                Value::Pointer(Pointer { bytes: a.bytes.union(b.bytes), ..b })
            }
            _ => {
                self.lose_track(a);
                self.lose_track(b);
                Value::Number(a.number().union(b.number()))
            }
        }
    }
}

/// Whether the expression is a field of an array's element, or an item of such a field.
fn is_in_a_struct(place: &Expression) -> bool {
    match place {
        Expression::Member(whole) => matches!(**whole, Expression::Index(..)) || is_in_a_struct(whole),
        Expression::Index(array, _) => is_in_a_struct(array),
        _ => false,
    }
}
