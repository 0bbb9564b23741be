//! The kernels in `models/`, against plain Rust.

use crate::support::{Folder, Ran, assert_all_correct, noise, repository};

#[derive(Clone)]
struct Matrix {
    columns: usize,
    values: Vec<f32>,
}

impl Matrix {
    fn new(rows: usize, columns: usize, value: impl Fn(usize, usize) -> f32) -> Self {
        Self { columns, values: (0..rows * columns).map(|at| value(at / columns, at % columns)).collect() }
    }

    fn random(rows: usize, columns: usize, seed: u64) -> Self {
        Self { columns, values: noise(rows * columns, seed) }
    }

    fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    fn at(&self, row: usize, column: usize) -> f32 {
        self.values[row.min(self.rows() - 1) * self.columns + column.min(self.columns - 1)]
    }

    fn times(&self, other: &Self) -> Self {
        Self::new(self.rows(), other.columns, |row, column| {
            (0..self.columns).map(|k| self.at(row, k) * other.at(k, column)).sum()
        })
    }

    fn plus(&self, other: &Self) -> Self {
        Self::new(self.rows(), self.columns, |row, column| self.at(row, column) + other.at(row, column))
    }

    fn blurred(&self) -> Self {
        let taps = |centre: usize| [(centre.saturating_sub(1), 0.25), (centre, 0.5), (centre + 1, 0.25)];
        let blur =
            |row, column| taps(row).iter().flat_map(|(y, a)| taps(column).map(|(x, b)| a * b * self.at(*y, x))).sum();
        Self::new(self.rows(), self.columns, blur)
    }
}

/// Makes `inputs` the model's data, and `outputs` what it must compute from them.
fn expect(folder: &Folder, inputs: &[(&str, &Matrix)], outputs: &[(&str, &Matrix)]) {
    let model = folder.read("model.toml");
    let mut text = model.split("\n[buffers.").next().unwrap().to_owned();
    for (key, buffers) in [("file", inputs), ("expected", outputs)] {
        for (name, matrix) in buffers {
            folder.write_numbers(name, &matrix.values);
            text += &format!("\n[buffers.'{name}']\n{key} = '{name}'");
        }
    }
    folder.write("model.toml", text);
}

#[test]
fn the_synthetic_kernels_compute_what_they_should() {
    let folder = Folder::bundled("synthetic");
    let n = 32;
    let a = Matrix::random(n, 2 * n, 1);
    let b = Matrix::random(2 * n, n, 2);
    let k1 = Matrix::random(2 * n, n, 3);
    let k2 = Matrix::random(n, n, 4);
    let a1 = a.blurred();
    let b1 = b.plus(&k1);
    let outer = b1.times(&a1);
    let inner = a1.times(&b1);
    let outer1 = outer.blurred();
    let inner1 = inner.plus(&k2);
    let projected = a1.times(&outer1);
    let outputs = [
        ("A1", &a1),
        ("B1", &b1),
        ("OUTER", &outer),
        ("INNER", &inner),
        ("OUTER1", &outer1),
        ("INNER1", &inner1),
        ("PROJECTED", &projected),
        ("OUT", &inner1.times(&projected)),
    ];
    expect(&folder, &[("A", &a), ("B", &b), ("K1", &k1), ("K2", &k2)], &outputs);
    assert_all_correct(&folder.tune("--set n=32 --budget 3"), "expected");
}

#[test]
fn the_synthetic_model_goes_from_pruning_to_verified_frames() {
    let explored = Folder::bundled("synthetic")
        .json("explore model.toml --platform configs/cpu-split.toml --stages one --set n=128 --budget 1 --frames 20");
    assert_eq!(explored["prune"]["spaces"][4]["cartesian"], "1048576");
    assert!(explored["tune"]["devices"][0]["copies"][0]["h2d_ns"].as_u64() > Some(0));
    assert_eq!(explored["map"]["status"], "optimal");
    assert_eq!(explored["map"]["bound"], explored["map"]["value"]);
    assert_eq!(explored["run"]["verified"], true);
    assert_eq!(explored["run"]["predicted_period_ns"], explored["map"]["value"]);
}

#[test]
fn matmul_computes_a_product_and_is_the_readmes_model() {
    let folder = Folder::bundled("matmul");
    let a = Matrix::random(64, 64, 1);
    let b = Matrix::random(64, 64, 2);
    assert!(std::fs::read_to_string(repository().join("README.md")).unwrap().contains(&folder.read("model.toml")));
    expect(&folder, &[("matmul.a", &a), ("matmul.b", &b)], &[("matmul.c", &a.times(&b))]);
    assert_all_correct(&folder.tune("--set n=64 --budget 4"), "expected");
}

#[test]
fn gemm_computes_a_product_of_unequal_sides() {
    let folder = Folder::bundled("gemm");
    let a = Matrix::random(32, 64, 1);
    let b = Matrix::random(32, 128, 2);
    expect(
        &folder,
        &[("gemm.a", &a), ("gemm.b", &b)],
        &[("gemm.c", &Matrix::new(64, 32, |row, column| a.at(column, row)).times(&b))],
    );
    assert_all_correct(&folder.tune("--set m=64 --set n=128 --set k=32 --budget 8"), "expected");
}

#[test]
fn the_nine_concurrent_kernels_compute_what_they_should_and_run_at_once() {
    let folder = Folder::bundled("concurrent");
    let side = 32;
    let a = Matrix::random(side, side, 1);
    let b = Matrix::random(side, side, 2);
    let sparse = Matrix::random(side, 4, 3);
    let n = side * side;
    let total = |terms: Vec<f32>| Matrix { columns: 1, values: vec![terms.iter().sum()] };
    let sorted = Matrix::new(1, n, |_, at| at as f32 / 512.0 - 1.0);
    let place = |row: usize, k: usize| (7 * row + 11 * k) % side;
    let as_integers = |rows, columns, value: &dyn Fn(usize, usize) -> usize| {
        Matrix::new(rows, columns, |row, column| f32::from_bits(value(row, column) as u32))
    };
    let places = as_integers(side, 4, &place);
    let mut inputs =
        vec![("binary_search.sorted", &sorted), ("sparse_product.values", &sparse), ("sparse_product.places", &places)];
    let firsts = "vector_addition.a dot_product.a stencil_1d.in reduction.a binary_search.keys matrix_addition.a transpose.in matrix_product.a";
    let seconds = "vector_addition.b dot_product.b matrix_addition.b matrix_product.b sparse_product.b";
    inputs.extend(firsts.split(' ').map(|name| (name, &a)).chain(seconds.split(' ').map(|name| (name, &b))));
    let outputs = [
        ("vector_addition.sum", &a.plus(&b)),
        ("dot_product.total", &total(a.values.iter().zip(&b.values).map(|(a, b)| a * b).collect())),
        ("stencil_1d.out", &Matrix::new(1, n, |_, at| a.values[at.saturating_sub(3)..n.min(at + 4)].iter().sum())),
        ("reduction.total", &total(a.values.clone())),
        ("binary_search.ranks", &as_integers(1, n, &|_, at| sorted.values.partition_point(|x| *x < a.values[at]))),
        ("matrix_addition.sum", &a.plus(&b)),
        ("transpose.out", &Matrix::new(side, side, |row, column| a.at(column, row))),
        ("matrix_product.c", &a.times(&b)),
        (
            "sparse_product.c",
            &Matrix::new(side, side, |row, column| {
                (0..4).map(|k| sparse.at(row, k) * b.at(place(row, k), column)).sum()
            }),
        ),
    ];
    expect(&folder, &inputs, &outputs);
    let flags = "--platform configs/cpu-split.toml --set side=32 --budget 1 --objective makespan --frames 20";
    let explored = folder.json(&format!("explore model.toml {flags}"));
    assert_all_correct(&explored["tune"]["results"], "expected");
    assert_eq!(explored["run"]["verified"], true);
    assert_eq!(explored["map"]["start"].as_object().unwrap().len(), 9);
}

#[test]
fn every_bundled_file_is_valid() {
    let folder = Folder::with(&[]);
    let inside = |name: &str| std::fs::read_dir(repository().join(name)).unwrap().map(|entry| entry.unwrap().path());
    let models = inside("models").map(|model| model.join("model.toml"));
    for file in models.chain(inside("configs")) {
        let checked = Ran::from(folder.command("check").arg(&file).output().unwrap()).ending(0);
        assert_eq!(checked.err, "", "{}", file.display());
    }
}
