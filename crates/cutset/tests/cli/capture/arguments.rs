//! Sources, options and the kinds of argument, and what cannot be captured.

use super::{Captured, program};

#[test]
fn structs_vectors_local_arrays_offsets_and_null_pointers_are_described() {
    let kernel = "
        typedef float real;
        typedef struct { int by; real weights[2]; } Setup;
        __kernel void all_kinds(__global int *x, __global real *y, Setup setup, float3 lanes, ulong large, real most,
                                __local int *own, __global int *none) {
            own[get_local_id(0)] = x[I] * setup.by + (large >> 62) + (none == 0);
            barrier(CLK_LOCAL_MEM_FENCE);
            y[I - 8] = fmin(own[7 - get_local_id(0)] * setup.weights[1] + lanes.z, most);
        }";
    let body = r#"
        typedef struct { int by; float weights[2]; } Setup;
        cl_mem out = filled(2);
        cl_kernel own = kernel("all_kinds", filled(1), out);
        SET(own, 2, Setup, 3, {0.1f, -2.5f});
        SET(own, 3, cl_float3, {1, 2, 3});
        SET(own, 4, cl_ulong, -1);
        SET(own, 5, float, 1.0f / 0.0f);
        clSetKernelArg(own, 6, 8 * sizeof(int), NULL);
        clSetKernelArg(own, 7, sizeof(cl_mem), NULL);
        CHECK(clEnqueueNDRangeKernel(queue, own, 1, &(size_t){8}, &(size_t){64}, &(size_t){8}, PLAIN));
        show(out);"#;
    let captured = Captured::of(kernel, body).whole();
    let text = captured.folder.read("m/model.toml");
    for line in [
        "offset = [8]\nlocal = [8]\n",
        r#"{ name = "y", type = "f32", shape = [256], access = "read_write" }"#,
        r#"{ name = "setup", type = "Setup", value = { by = 3, weights = [0.1, -2.5] } }"#,
        r#"{ name = "lanes", type = "f32x3", value = [1.0, 2.0, 3.0] }"#,
        r#"{ name = "large", type = "u64", value = "18446744073709551615" }"#,
        r#"{ name = "own", type = "i32", local = 8 }"#,
        r#"{ name = "none", null = true }"#,
    ] {
        assert!(text.contains(line), "{line}\n{text}");
    }
    assert_eq!(captured.summary["tunable_tasks"], 0);
}

#[test]
fn headers_come_along_and_macros_become_parameters() {
    let kernel = "#include <scaled.cl>\n__kernel void scaled(__global T *x, __global T *y) { y[I] = SUM(x[I] * BY, WG_X) + FLAG + frame; }";
    let folder = program(kernel, r#"cl_mem a = empty(); run("scaled", filled(1), a); show(a);"#);
    folder.write("lib/include/scaled.cl", "#include \"../up/deep.h\"");
    folder.write("lib/up/deep.h", "#define WG_X 11");
    let options = "OPTIONS='-I lib/include -D BY=3 -DT=uint -DFLAG -DSUM(a,b)=a+b -Dframe=2 -cl-mad-enable'";
    let captured = Captured::with(folder, options, "");
    captured.folder.shell("rm -r lib k.cl").ending(0);
    let captured = captured.whole();
    let table = &captured.model["kernels"]["scaled"];
    assert_eq!(table["baseline"].to_string(), r#"{ WG_X_ = 0, BY = 3, T = "uint", FLAG = 1 }"#);
    let options = r#"["-cl-mad-enable", "-Isources/scaled/include/include", "-DSUM(a,b)=a+b", "-Dframe=2"]"#;
    assert_eq!(table["options"].to_string(), options);

    captured.folder.edit("m/model.toml", "BY = [3]", "BY = [3, 4]");
    captured.folder.edit("m/model.toml", "WG_X_ = [0, 1, 2, 4, 8, 16, 32, 64, 128, 256]", "WG_X_ = [0]");
    let tuned = captured.folder.json("tune m/model.toml --platform cpu.toml");
    assert_eq!(crate::support::outcomes(&tuned["results"][0], "BY"), ["ok", "wrong_output"]);
}

#[test]
fn linked_programs_and_those_from_a_binary_of_the_same_run_have_their_sources() {
    let body = r##"
        size_t bytes;
        clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
        const unsigned char *binary = malloc(bytes);
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
        program = clCreateProgramWithBinary(context, 1, &device, &bytes, &binary, NULL, NULL);
        CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
        cl_mem a = empty(), b = empty();
        run("twice", filled(1), a);

        cl_program header = from_text("int cube(int x);");
        cl_program parts[] = {
            from_text("#include \"cube.h\"\n__kernel void cubes(__global int *x, __global int *y) { y[get_global_id(0)] = cube(x[get_global_id(0)] % 9); }"),
            from_text("int cube(int x) { return x * x * x; }"),
        };
        for (int at = 0; at < 2; at++) CHECK(clCompileProgram(parts[at], 1, &device, "-w", 1, &header, &(const char *){"cube.h"}, NULL, NULL));
        program = clLinkProgram(context, 1, &device, NULL, 2, parts, NULL, NULL, NULL);
        run("cubes", a, b);
        show(b);"##;
    assert_eq!(Captured::of("", body).whole().edges(), ["twice>cubes"]);
}

#[test]
fn what_cannot_be_captured_is_listed_and_the_rest_is_written() {
    let kernels = "
        __kernel void layered(read_only image2d_array_t x, __global int *y) { y[I] = get_image_width(x); }
        __kernel void idle(__global const int *x, __global const int *y) {}
        __kernel void address(__global int *x, __global ulong *y) { y[0] = (ulong)x; }";
    let body = r#"
        size_t bytes;
        unsigned char *binary = malloc(1 << 24);
        if (count > 1) {
            clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
            clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
            return fwrite(binary, 1, bytes, fopen("cache", "w")) != bytes;
        }
        cl_mem a = empty(), b = filled(2);
        cl_image_desc layers = {.image_type = CL_MEM_OBJECT_IMAGE2D_ARRAY, .image_width = 4, .image_height = 4, .image_array_size = 2};
        run("layered", clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &layers, NULL, NULL), a);
        run("idle", a, b);
        run("address", a, filled(3));
        cl_kernel shared = kernel("plus", a, a);
        CHECK(clSetKernelArgSVMPointer(shared, 1, clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0)));
        over(shared, N);
        run("add_to", a, b);

        bytes = fread(binary, 1, 1 << 24, fopen("cache", "r"));
        program = clCreateProgramWithBinary(context, 1, &device, &bytes, (const unsigned char **)&binary, NULL, NULL);
        CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
        run("twice", b, a);
        show(a);"#;
    let folder = program(kernels, body);
    folder.shell("./app fill-the-cache").ending(0);
    let captured = Captured::with(folder, "", "");
    let reasons = [
        "idle writes to no buffer",
        "address gives another `y` when it runs again",
        "layered takes an `image2d_array_t`",
        "plus takes shared virtual memory",
        "twice comes from a binary",
    ];
    let left_out = captured.left_out();
    assert!(
        left_out.len() == 5 && left_out.iter().zip(reasons).all(|(own, start)| own.starts_with(start)),
        "{left_out:#?}"
    );
    assert_eq!([&captured.summary["kernels_captured"], &captured.summary["kernels_launched"]], [1, 6]);
    assert_eq!(captured.folder.json("run m/model.toml --platform cpu.toml --budget 1 --frames 2")["verified"], true);
}
