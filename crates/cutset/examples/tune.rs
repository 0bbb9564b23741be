//! Tunes a kernel that is given as text, and prints its Pareto front on each device.

use cutset::{Failure, ModelSource, Options, Session};

const KERNEL: &str = "kernel void twice(global const float *x, global float *y) {
    y[get_global_id(0)] = 2 * x[get_global_id(0)];
}";
const MODEL: &str = r#"[kernels.twice]
source = "twice.cl"
parameters = { WG = [16, 64, 256] }
global = [65536]
local = ["WG"]
args = [{ name = "x", type = "f32", shape = [65536], access = "read" },
        { name = "y", type = "f32", shape = [65536], access = "write" }]"#;

fn main() -> Result<(), Failure> {
    let workers = cutset::this_program_as_workers();
    let model = ModelSource::text("twice.toml", MODEL).with_source("twice.cl", KERNEL);
    for front in Session::new(model, Options::default(), workers).tune()?.fronts() {
        for point in front.points() {
            println!("{} on {}: {point} takes {:?}", front.task(), front.device(), point.time());
        }
    }
    Ok(())
}
