//! `models/stereo`, against plain Rust.

use crate::support::{Folder, items};

const WIDTH: usize = 70;
const HEIGHT: usize = 45;
const DISPARITIES: usize = 8;
const FLAGS: &str = "--platform configs/cpu-split.toml --set width=70 --set height=45 --set disparities=8 --budget 2";

/// The directions of a pixel's arms.
const LEFT: usize = 0;
const RIGHT: usize = 1;
const UP: usize = 2;
const DOWN: usize = 3;

struct Picture<T>(Vec<T>);

impl<T: Copy> Picture<T> {
    fn new(value: impl Fn(usize, usize) -> T) -> Self {
        Self((0..WIDTH * HEIGHT).map(|at| value(at % WIDTH, at / WIDTH)).collect())
    }

    fn at(&self, x: usize, y: usize) -> T {
        self.0[y.min(HEIGHT - 1) * WIDTH + x.min(WIDTH - 1)]
    }
}

struct View {
    colour: Picture<[u8; 3]>,
    signature: Picture<u32>,
    /// Indexed by the four directions.
    arms: Picture<[usize; 4]>,
}

impl View {
    fn new(colour: Picture<[u8; 3]>) -> Self {
        let grey = Picture::new(|x, y| {
            colour.at(x, y).iter().zip([77, 150, 29]).map(|(c, w)| u32::from(*c) * w).sum::<u32>() >> 8
        });
        let signature = Picture::new(|x, y| {
            let window = (0..25).map(|at| grey.at((x + at % 5).saturating_sub(2), (y + at / 5).saturating_sub(2)));
            window.fold(0, |bits, other| bits << 1 | u32::from(other < grey.at(x, y)))
        });
        let arms = Picture::new(|x, y| {
            [(-1, 0, x), (1, 0, WIDTH - 1 - x), (0, -1, y), (0, 1, HEIGHT - 1 - y)].map(|(dx, dy, room)| {
                let at = |step: usize| {
                    colour.at(x.strict_add_signed(dx * step as isize), y.strict_add_signed(dy * step as isize))
                };
                let is_similar =
                    |step: &usize| *step == 1 || at(*step).iter().zip(at(0)).all(|(a, b)| a.abs_diff(b) <= 20);
                (1..=room.min(17)).take_while(is_similar).count()
            })
        });
        Self { colour, signature, arms }
    }
}

fn disparities(left: &View, right: &View) -> Vec<u8> {
    let cost = |x: usize, y, d| {
        let Some(there) = x.checked_sub(d) else { return 120 };
        let in_colour = left
            .colour
            .at(x, y)
            .iter()
            .zip(right.colour.at(there, y))
            .map(|(a, b)| u32::from(a.abs_diff(b)))
            .sum::<u32>();
        in_colour.min(60) + (5 * (left.signature.at(x, y) ^ right.signature.at(there, y)).count_ones()).min(60)
    };
    let arm = |x: usize, y, d, side: usize| left.arms.at(x, y)[side].min(right.arms.at(x.saturating_sub(d), y)[side]);
    let mean_cost = |x, y, d| {
        let rows = y - arm(x, y, d, UP)..=y + arm(x, y, d, DOWN);
        let costs: Vec<_> =
            rows.flat_map(|j| (x - arm(x, j, d, LEFT)..=x + arm(x, j, d, RIGHT)).map(move |i| cost(i, j, d))).collect();
        costs.iter().sum::<u32>() * 256 / costs.len() as u32
    };
    let winners = Picture::new(|x, y| (0..DISPARITIES).min_by_key(|d| mean_cost(x, y, *d)).unwrap() as u8);
    let vote = |choices: Vec<u8>| {
        let so_far = |at: &usize| choices[..=*at].iter().filter(|other| **other == choices[*at]).count();
        choices[(0..choices.len()).rev().max_by_key(so_far).unwrap()]
    };
    let own = |x, y, side: usize| left.arms.at(x, y)[side];
    let across =
        Picture::new(|x, y| vote((x - own(x, y, LEFT)..=x + own(x, y, RIGHT)).map(|i| winners.at(i, y)).collect()));
    Picture::new(|x, y| vote((y - own(x, y, UP)..=y + own(x, y, DOWN)).map(|j| across.at(x, j)).collect())).0
}

/// The upper half is 2 pixels apart in the two views, and the lower half 6.
fn view(is_right: bool) -> Picture<[u8; 3]> {
    Picture::new(|x, y| {
        let x = x + usize::from(is_right) * if y < HEIGHT / 2 { 2 } else { 6 };
        [3, 5, 7].map(|channel| ((x / 9 * 131 + y / 6 * 71) * channel % 230 + (x * x + 3 * y) % 23) as u8)
    })
}

#[test]
fn a_png_pair_gives_the_disparities_of_plain_rust_and_a_sweep_gives_a_front() {
    let folder = Folder::bundled("stereo");
    for (name, picture) in [("l.png", view(false)), ("r.png", view(true))] {
        let mut encoder =
            png::Encoder::new(std::fs::File::create(folder.path(name)).unwrap(), WIDTH as u32, HEIGHT as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header().unwrap().write_image_data(picture.0.as_flattened()).unwrap();
    }
    let truth = Picture::new(|_, y| if y < HEIGHT / 2 { 2u8 } else { 6 }).0;
    folder.write("truth.raw", &truth);
    let files = "--input left=l.png --input right=r.png --output disparity=d.raw --output picture=p.png --expected disparity=truth.raw";
    let ran = folder.json(&format!("run model.toml {FLAGS} {files}"));
    let expected = disparities(&View::new(view(false)), &View::new(view(true)));
    assert_eq!(folder.read_numbers::<u8>("d.raw"), expected);
    let wrong = expected.iter().zip(&truth).filter(|(found, truth)| found.abs_diff(**truth) > 1).count();
    assert_eq!(ran["quality"]["off_by_more_than_1"], wrong as f64 / truth.len() as f64);
    assert!(wrong < truth.len() / 10);
    assert_eq!(ran["verified"], true);

    let mut picture = vec![0; WIDTH * HEIGHT];
    let file = std::io::BufReader::new(std::fs::File::open(folder.path("p.png")).unwrap());
    png::Decoder::new(file).read_info().unwrap().next_frame(&mut picture).unwrap();
    assert!(
        picture.iter().zip(expected).all(|(level, disparity)| usize::from(*level) == usize::from(disparity) * 255 / 7)
    );

    let swept = folder.json(&format!("run model.toml {FLAGS} --sweep hypo_step=1,4 --frames 6 --rehearsals 0"));
    let [fine, coarse] = items(&swept["sweep"]) else { panic!("{swept}") };
    let error = |point: &serde_json::Value| point["quality"]["mean_error"].as_f64().unwrap();
    assert_eq!(fine["set"]["hypo_step"], "1");
    assert_eq!(fine["on_front"], true);
    assert_eq!(coarse["verified"], true);
    assert!(error(fine) < 0.5, "{fine} {coarse}");
    assert!(error(coarse) > 1.5 * error(fine), "{fine} {coarse}");
    assert_eq!(coarse["on_front"], coarse["measured_period_ns"].as_u64() < fine["measured_period_ns"].as_u64());
}
