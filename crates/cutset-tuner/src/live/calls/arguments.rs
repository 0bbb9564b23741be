//! A call and its arguments, as the launch and the data that a worker takes.

use std::sync::Arc;

use cutset_device::Turn;
use cutset_device::worker::PortData;
use cutset_model::cuda::without_host_code;
use cutset_model::data::{Check, Compare, Layout, Tolerance, Type};
use cutset_model::kernel::Language;
use cutset_plan::launch::{self, Launch, LaunchArgument, Passed, Program, StepLaunch};

use crate::live::task_data::{PortContents, TaskData};

/// One launch of a kernel, or one call of a native function.
pub struct Call {
    /// It has all its macros.
    pub source: String,
    pub options: Vec<String>,
    pub language: Language,
    pub entry: String,
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    /// In CUDA, the bytes of dynamic shared memory.
    pub shared: u64,
}

/// Every call of a search has the same arguments.
pub enum Argument {
    Array(Array),
    Scalar { element: Type, bytes: Vec<u8> },
    LocalArray { bytes: usize },
}

/// A kernel may read and write it. It holds `contents` when a call is verified.
pub struct Array {
    pub element: Type,
    pub contents: Arc<[u8]>,
    /// What it must hold afterwards.
    pub expected: Option<(Arc<[u8]>, Tolerance)>,
    /// In CUDA, the `__constant__` variable that it fills.
    pub symbol: Option<String>,
}

impl Call {
    pub(super) fn launch(self, arguments: &[Argument]) -> Launch {
        let Self { source, options, language, entry, global, local, shared } = self;
        let mut slots = 0..;
        let passed = |(position, argument): (usize, &Argument)| {
            let (element, passed) = match argument {
                Argument::Array(array) => (&array.element, Passed::Slot(slots.next().expect("it has no end"))),
                Argument::Scalar { element, bytes } => (element, Passed::Bytes(bytes.clone())),
                Argument::LocalArray { bytes } => (&Type::BYTE, Passed::LocalBytes(*bytes)),
            };
            let symbol = if let Argument::Array(array) = argument { array.symbol.clone() } else { None };
            LaunchArgument { symbol, ..LaunchArgument::new(&name(position), element.clone(), passed) }
        };
        let arguments = arguments.iter().enumerate().map(passed).collect();
        let step = StepLaunch { entry, global, local, shared, arguments, ..StepLaunch::default() };
        let calls = if language == Language::OpenCl { Vec::new() } else { vec![launch::Call::of(&step)] };
        let source = if language.is_cuda() { without_host_code(&source) } else { source };
        let program = Program { source: source.into(), options, language, calls, ..Program::default() };
        Launch { programs: vec![program], steps: vec![step], iterations: 1, ..Launch::default() }
    }
}

pub(super) fn task_data(arguments: &[Argument]) -> TaskData {
    let port = |(position, argument): (usize, &Argument)| match argument {
        Argument::Array(array) => Some(array.port(position)),
        _ => None,
    };
    let ports = arguments.iter().enumerate().filter_map(port).collect();
    TaskData { sets: vec![ports], turns: vec![Turn::default()], rule: String::new() }
}

impl Array {
    fn port(&self, position: usize) -> PortContents {
        let description = PortData {
            name: name(position),
            element: self.element.clone(),
            image: None,
            // A verified port that is not read would get poison in place of its contents.
            is_read: self.expected.is_some(),
            is_written: true,
            requirement: None,
        };
        let layout = Layout::new(self.element.clone(), vec![(self.contents.len() / self.element.bytes()) as u64]);
        let check = |tolerance| Check { layout, compare: Compare::Each, tolerance };
        let required = self.expected.clone().map(|(values, tolerance)| (values, check(tolerance)));
        PortContents::described(description, self.contents.clone(), required)
    }
}

fn name(position: usize) -> String {
    format!("arguments[{position}]")
}
