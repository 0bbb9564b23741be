//! Small random task graphs, as a model's text and as a plain interpreter sees them.

use rand::RngExt;
use rand_pcg::Pcg64Mcg as Random;

pub const LENGTH: usize = 8;
pub type Values = [i32; LENGTH];

/// They are in one file, so that a device builds one program.
pub const SOURCE: &str = "
#define I get_global_id(0)
#define IN __global const int *
#define OUT __global int *
__kernel void tick(OUT y, int frame) { y[I] = 7 * frame + I; }
__kernel void blend(IN a, IN b, OUT y, int frame) { y[I] = (3 * a[I] + b[(I + 1) % 8] + frame) % 1009; }
__kernel void bump(OUT x, IN a) { x[I] = (2 * x[I] + a[(I + 3) % 8] + 1) % 1009; }
__kernel void split(IN a, OUT y, OUT z) { y[I] = a[I] / 2; if (I % 2 == 0) z[I] = a[I] + 1; }
__kernel void stow(IN a, OUT s, OUT t) { s[I] = a[I] + 2; t[I] = 5 * a[I]; }
__kernel void fetch(OUT s, OUT t, OUT y) { y[I] = (s[7 - I] + t[I]) % 1009; }
__kernel void roll(IN a, OUT y) { y[I] = a[(I + 1) % 8] + 1; }";

const KERNELS: &str = "
constants.room = 8
[kernels.tick]
source = 'k.cl'
global = [8]
args = [{ name = 'y', WRITE }, { name = 'frame', type = 'i32', value = 'frame' }]
[kernels.blend]
source = 'k.cl'
global = [8]
args = [{ name = 'a', READ }, { name = 'b', READ }, { name = 'y', WRITE }, { name = 'frame', type = 'i32', value = 'frame' }]
[kernels.bump]
source = 'k.cl'
global = [8]
args = [{ name = 'x', type = 'i32', shape = [8], access = 'read_write' }, { name = 'a', READ }]
[kernels.split]
source = 'k.cl'
global = [8]
args = [{ name = 'a', READ }, { name = 'y', WRITE }, { name = 'z', WRITE }]
[kernels.turn]
source = 'k.cl'
args = [{ name = 'a', READ }, { name = 'y', WRITE }, { name = 's', type = 'i32', shape = [8], access = 'scratch' },
        { name = 't', type = 'i32', shape = ['room + 8 * (device.name == \"cpu1\")'], access = 'scratch' }]
steps = [{ entry = 'stow', global = [8], args = ['a', 's', 't'] }, { entry = 'fetch', global = [8], args = ['s', 't', 'y'] }]
[kernels.roll]
source = 'k.cl'
global = [8]
iterations = 3
swap = [['a', 'y']]
args = [{ name = 'a', READ }, { name = 'y', WRITE }]
";

/// Buffers are known by their positions. Every task comes after those that it reads from.
pub struct Graph {
    pub tasks: Vec<Task>,
    pub buffers: Vec<Buffer>,
}

#[derive(Debug, Clone, Copy)]
pub enum Task {
    Tick {
        y: usize,
    },
    Blend {
        a: usize,
        b: usize,
        y: usize,
    },
    /// It updates `from` in place.
    Bump {
        from: usize,
        to: usize,
        a: usize,
    },
    /// It leaves half of `z` unwritten.
    Split {
        a: usize,
        y: usize,
        z: usize,
    },
    /// It goes through two scratch buffers, of which one has `room` elements or more.
    Turn {
        a: usize,
        y: usize,
        room: usize,
    },
    /// It iterates with a swap.
    Roll {
        a: usize,
        y: usize,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Buffer {
    Input,
    Constant,
    State { follows: usize },
    Written { is_output: bool },
}

impl Graph {
    pub fn random(random: &mut Random) -> Self {
        let mut graph = Self { tasks: Vec::new(), buffers: Vec::new() };
        for _ in 0..random.random_range(1..=8) {
            let task = graph.random_task(random);
            graph.tasks.push(task);
        }
        let is_written = |at: &usize| matches!(graph.buffers[*at], Buffer::Written { .. });
        let written: Vec<_> = (0..graph.buffers.len()).filter(is_written).collect();
        let mut followed = written[random.random_range(0..written.len())];
        for buffer in &mut graph.buffers {
            if let Buffer::State { follows } = buffer {
                *follows = followed;
                if random.random_bool(0.4) {
                    followed = written[random.random_range(0..written.len())];
                }
            }
        }
        for at in written {
            let chance = if graph.readers(at) == 0 { 0.9 } else { 0.15 };
            graph.buffers[at] = Buffer::Written { is_output: random.random_bool(chance) };
        }
        graph
    }

    /// How many ports read the buffer.
    pub fn readers(&self, buffer: usize) -> usize {
        let reads = |task: &Task| match *task {
            Task::Tick { .. } => vec![],
            Task::Blend { a, b, .. } => vec![a, b],
            Task::Bump { from, a, .. } => vec![from, a],
            Task::Split { a, .. } | Task::Turn { a, .. } | Task::Roll { a, .. } => vec![a],
        };
        self.tasks.iter().flat_map(reads).filter(|read| *read == buffer).count()
    }

    pub fn to_toml(&self) -> String {
        let port = |access: &str| format!("type = 'i32', shape = [8], access = '{access}'");
        let mut text = KERNELS.replace("READ", &port("read")).replace("WRITE", &port("write")) + "[tasks]\n";
        for (at, task) in self.tasks.iter().enumerate() {
            let keys = match task {
                Task::Tick { y } => format!("kernel = 'tick', bind.y = 'b{y}'"),
                Task::Blend { a, b, y } => format!("kernel = 'blend', bind = {{ a = 'b{a}', b = 'b{b}', y = 'b{y}' }}"),
                Task::Bump { from, to, a } => {
                    format!("kernel = 'bump', bind = {{ x = {{ from = 'b{from}', to = 'b{to}' }}, a = 'b{a}' }}")
                }
                Task::Split { a, y, z } => format!("kernel = 'split', bind = {{ a = 'b{a}', y = 'b{y}', z = 'b{z}' }}"),
                Task::Turn { a, y, room } => {
                    format!("kernel = 'turn', constants.room = {room}, bind = {{ a = 'b{a}', y = 'b{y}' }}")
                }
                Task::Roll { a, y } => format!("kernel = 'roll', bind = {{ a = 'b{a}', y = 'b{y}' }}"),
            };
            text += &format!("t{at} = {{ {keys} }}\n");
        }
        text += "[buffers]\n";
        for (at, buffer) in self.buffers.iter().enumerate() {
            let contents = format!("generate = '{} + i'", 50 * (at + 1));
            text += &match buffer {
                Buffer::Input => String::new(),
                Buffer::Constant => format!("b{at} = {{ constant = true, {contents} }}\n"),
                Buffer::State { follows } => format!("b{at} = {{ previous = 'b{follows}', {contents} }}\n"),
                Buffer::Written { is_output } => format!("b{at}.output = {is_output}\n"),
            };
        }
        text
    }

    /// The values of every buffer in each frame. Nothing is shared, and nothing is overwritten.
    pub fn interpret(&self, frames: usize) -> Vec<Vec<Values>> {
        let mut history = Vec::<Vec<Values>>::new();
        for frame in 0..frames {
            let at_the_start = |(at, buffer): (usize, &Buffer)| match (buffer, history.last()) {
                (Buffer::Input, _) => input(at, frame),
                (Buffer::State { follows }, Some(last)) => last[*follows],
                (Buffer::State { .. } | Buffer::Constant, _) => each(|i| (50 * (at + 1) + i) as i32),
                (Buffer::Written { .. }, _) => [0; LENGTH],
            };
            let mut values: Vec<_> = self.buffers.iter().enumerate().map(at_the_start).collect();
            for task in &self.tasks {
                task.apply(&mut values, frame as i32);
            }
            history.push(values);
        }
        history
    }

    fn random_task(&mut self, random: &mut Random) -> Task {
        let known = self.buffers.len();
        match random.random_range(0..12) {
            0 => Task::Tick { y: self.result() },
            1..=3 => Task::Blend { a: self.operand(known, random), b: self.operand(known, random), y: self.result() },
            4..=7 => {
                Task::Bump { from: self.operand(known, random), a: self.operand(known, random), to: self.result() }
            }
            8..=9 => Task::Split { a: self.operand(known, random), y: self.result(), z: self.result() },
            10 => Task::Turn { a: self.operand(known, random), y: self.result(), room: 8 * random.random_range(1..=2) },
            _ => Task::Roll { a: self.operand(known, random), y: self.result() },
        }
    }

    /// One of the first `known` buffers, or a new one that no task writes. The last one is likely, which makes chains.
    fn operand(&mut self, known: usize, random: &mut Random) -> usize {
        match random.random_range(0..10) {
            0..=2 if known > 0 => known - 1,
            3..=5 if known > 0 => random.random_range(0..known),
            6 => self.add(Buffer::Constant),
            7..=8 => self.add(Buffer::State { follows: 0 }),
            _ => self.add(Buffer::Input),
        }
    }

    fn result(&mut self) -> usize {
        self.add(Buffer::Written { is_output: false })
    }

    fn add(&mut self, buffer: Buffer) -> usize {
        self.buffers.push(buffer);
        self.buffers.len() - 1
    }
}

impl Task {
    fn apply(self, values: &mut [Values], frame: i32) {
        let at = |buffer: usize, i: usize| values[buffer][i % LENGTH];
        match self {
            Self::Tick { y } => values[y] = each(|i| 7 * frame + i as i32),
            Self::Blend { a, b, y } => values[y] = each(|i| (3 * at(a, i) + at(b, i + 1) + frame) % 1009),
            Self::Bump { from, to, a } => values[to] = each(|i| (2 * at(from, i) + at(a, i + 3) + 1) % 1009),
            Self::Split { a, y, z } => {
                values[y] = values[a].map(|value| value / 2);
                values[z] = each(|i| if i % 2 == 0 { values[a][i] + 1 } else { 0 });
            }
            Self::Turn { a, y, .. } => values[y] = each(|i| (at(a, 7 - i) + 2 + 5 * at(a, i)) % 1009),
            Self::Roll { a, y } => values[y] = each(|i| at(a, i + 3) + 3),
        }
    }
}

/// What the host sends. No two frames are alike, so a stale copy shows.
pub fn input(buffer: usize, frame: usize) -> Values {
    each(|i| (31 * frame + 17 * buffer + 3 * i) as i32)
}

fn each(value: impl FnMut(usize) -> i32) -> Values {
    std::array::from_fn(value)
}
