//! Streams frames through a saved plan, and prints the sum of each output's bytes.
//!
//! ```sh
//! cutset export model.toml --plan plan.json
//! cargo run --release --example embed -- model.toml plan.json 100
//! ```

use std::error::Error;
use std::io::Write;

use cutset::Pipeline;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, model, plan, frames] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: embed MODEL PLAN FRAMES".into());
    };
    stream(&mut Pipeline::load(model, plan)?, frames.parse()?, &mut std::io::stdout())
}

/// Every byte of a frame's inputs is the frame's number, modulo 64.
pub fn stream(pipeline: &mut Pipeline, frames: u64, out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let (mut pushed, mut taken) = (0, 0);
    while taken < frames {
        if pushed < frames && !pipeline.is_full() {
            pipeline.push(|_, bytes| bytes.fill((pushed % 64) as u8))?;
            pushed += 1;
        } else {
            let mut sum = 0;
            pipeline.take(|_, bytes| sum += bytes.iter().map(|byte| u64::from(*byte)).sum::<u64>())?;
            writeln!(out, "frame {taken}: {sum}")?;
            taken += 1;
        }
    }
    Ok(())
}
