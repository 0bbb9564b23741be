//! The C that follows a native source. It gives each call one signature, and lets the compiler check the arguments.

use cutset_model::data::{Element, Scalar, Type};
use cutset_plan::launch::{Call, CallArgument, Program};

use crate::error::DeviceError;
use crate::struct_layout::{ANSWERS, LayoutProbe, NamedStructs};

/// The compiler's messages name these as files, with the number of a call or of a struct after them.
const CALL_FILE: &str = "cutset-call-";
const LAYOUT_FILE: &str = "cutset-layout-";

const FOR_C: &str = r#"
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
#pragma GCC diagnostic error "-Wint-conversion"
#pragma GCC diagnostic error "-Wfloat-conversion"
#define CUTSET_EXPORT __attribute__((visibility("default")))
#define CUTSET_NOEXCEPT
#define CUTSET_POINTER(address) address
"#;

/// C++ converts no `void *` by itself. An exception must not unwind into the caller, so it ends the process.
const FOR_CPP: &str = r#"
#pragma GCC diagnostic error "-Wfloat-conversion"
#define CUTSET_EXPORT extern "C" __attribute__((visibility("default")))
#define CUTSET_NOEXCEPT throw()
struct cutset_pointer {
    void *cutset_address;
    explicit cutset_pointer(void *cutset_given) : cutset_address(cutset_given) {}
    template <class cutset_type> operator cutset_type *() const { return (cutset_type *)cutset_address; }
};
#define CUTSET_POINTER(address) cutset_pointer(address)
"#;

pub(super) struct Glue<'a> {
    program: &'a Program,
    structs: NamedStructs<'a>,
}

impl<'a> Glue<'a> {
    pub fn of(program: &'a Program) -> Self {
        Self { program, structs: NamedStructs::of(program) }
    }

    /// The function `void (void **arguments)` that makes the call at this position.
    pub fn call_symbol(position: usize) -> String {
        format!("cutset_call_{position}")
    }

    /// Each probe, with the function `void (unsigned long *answers)` that answers it.
    pub fn probes(&self) -> impl Iterator<Item = (String, LayoutProbe<'a>)> {
        self.structs.probes()
    }

    pub fn text(&self, is_cpp: bool) -> String {
        let mut text = String::from(if is_cpp { FOR_CPP } else { FOR_C });
        for (position, call) in self.program.calls.iter().enumerate() {
            text += &format!("#line 1 \"{CALL_FILE}{position}\"\n");
            text += &exported(&Self::call_symbol(position), "void **cutset_arguments", &self.statement(call));
        }
        for (position, (symbol, body)) in self.structs.functions().enumerate() {
            text += &format!("#line 1 \"{LAYOUT_FILE}{position}\"\n");
            text += &exported(&symbol, &format!("unsigned long *{ANSWERS}"), &body);
        }
        text
    }

    /// If the compiler's first error is in the glue, the source and the model disagree.
    pub fn blame(&self, log: String) -> DeviceError {
        let Some((place, cause)) = log.lines().find_map(|line| line.split_once(" error: ")) else {
            return DeviceError::Build(log);
        };
        let number_after = |file: &str| place.strip_prefix(file)?.split(':').next()?.parse::<usize>().ok();
        if let Some(call) = number_after(CALL_FILE).and_then(|position| self.program.calls.get(position)) {
            let described: Vec<_> = call.arguments.iter().map(describe).collect();
            let called = format!("{}({})", call.entry, described.join(", "));
            return DeviceError::Signature(format!("the source has no function to call as `{called}`: {cause}"));
        }
        match number_after(LAYOUT_FILE).and_then(|position| self.probes().nth(position)) {
            Some((_, probe)) => probe.refusal(cause),
            None => DeviceError::Build(log),
        }
    }

    fn statement(&self, call: &Call) -> String {
        let argument = |(position, argument): (usize, &CallArgument)| {
            let address = format!("cutset_arguments[{position}]");
            match argument {
                CallArgument::Value(Type::Struct(own)) => format!("*({} *){address}", self.structs.spelling(own)),
                CallArgument::Value(Type::Plain(Element { scalar, lanes: 1 })) => {
                    format!("*({} *){address}", c_type(*scalar))
                }
                // C has no vectors, so one is passed as an array is.
                CallArgument::Value(_) | CallArgument::Pointer(_) => format!("CUTSET_POINTER({address})"),
            }
        };
        let arguments: Vec<_> = call.arguments.iter().enumerate().map(argument).collect();
        format!("    (void)cutset_arguments;\n    {}({});\n", call.entry, arguments.join(", "))
    }
}

fn exported(symbol: &str, parameter: &str, body: &str) -> String {
    let head = format!("CUTSET_EXPORT void {symbol}({parameter}) CUTSET_NOEXCEPT");
    format!("{head};\n{head} {{\n{body}}}\n")
}

fn describe(argument: &CallArgument) -> String {
    match argument {
        CallArgument::Pointer(element) => format!("{element} *"),
        CallArgument::Value(element) => element.to_string(),
    }
}

fn c_type(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::I8 => "signed char",
        Scalar::U8 => "unsigned char",
        Scalar::I16 => "short",
        Scalar::U16 => "unsigned short",
        Scalar::I32 => "int",
        Scalar::U32 => "unsigned",
        Scalar::I64 => "long",
        Scalar::U64 => "unsigned long",
        Scalar::F16 => "_Float16",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
    }
}
