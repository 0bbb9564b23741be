//! One program for each way that data gets from one launch to the next.

use super::Captured;

/// `twice` writes `a`, the code moves that to `b`, and `plus` reads it.
fn moved_by(code: &str) -> Captured {
    let body = format!(
        r#"cl_mem a = empty(), b = filled(5), c = empty();
           run("twice", filled(1), a);
           {code}
           run("plus", b, c);
           show(c);"#
    );
    Captured::of("", &body).whole()
}

#[test]
fn a_shared_buffer_is_an_edge_and_only_what_changes_is_written() {
    let captured = moved_by("b = a;");
    assert_eq!(captured.edges(), ["twice>plus"]);
    assert_eq!(["x", "y"].map(|name| captured.access("twice", name)), ["read", "write"]);
    let doubled: Vec<i32> = (1000..1256).map(|number| 2 * number).collect();
    assert_eq!(captured.folder.read_numbers::<i32>("m/data/twice.y.raw"), doubled);
    assert_eq!([&captured.summary["launches"], &captured.summary["data_bytes"]], [2, 3 * 1024]);
    assert!(!captured.folder.path("m/.trace").exists());
}

#[test]
fn a_whole_copy_and_an_unchanged_trip_through_the_host_are_edges() {
    let mapped = "int *from = clEnqueueMapBuffer(queue, a, 1, CL_MAP_READ, 0, BYTES, PLAIN, NULL);
                  put(b, from);
                  clEnqueueUnmapMemObject(queue, a, from, PLAIN);";
    for code in ["clEnqueueCopyBuffer(queue, a, b, 0, 0, BYTES, PLAIN);", "put(b, get(a));", mapped] {
        let captured = moved_by(code);
        assert_eq!(captured.edges(), ["twice>plus"], "{code}");
        assert_eq!(captured.cuts(), [""; 0]);
    }
}

#[test]
fn what_the_host_changes_is_a_new_input_and_the_cut_is_named() {
    let mapped = "b = a;
                  int *all = clEnqueueMapBuffer(queue, a, 1, CL_MAP_READ | CL_MAP_WRITE, 0, BYTES, PLAIN, NULL);
                  all[7] = 0;
                  clEnqueueUnmapMemObject(queue, a, all, PLAIN);";
    for code in [mapped, "get(a)[7] = 0; put(b, host);"] {
        let captured = moved_by(code);
        assert_eq!(captured.edges(), [""; 0]);
        assert_eq!(captured.cuts(), ["twice.y>plus.x"]);
    }
}

#[test]
fn a_host_pointer_is_an_edge_until_the_host_writes_through_it() {
    for (change, edges) in [("", 1), ("own[3]++;", 0)] {
        let body = format!(
            r#"int *own = aligned_alloc(4096, 4096);
               cl_mem a = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, own, NULL), b = empty();
               run("twice", filled(1), a);
               clFinish(queue);
               {change}
               run("plus", a, b);
               show(b);"#
        );
        let captured = Captured::of("", &body).whole();
        assert_eq!([captured.edges().len(), captured.cuts().len()], [edges, 1 - edges]);
    }
}

#[test]
fn a_copy_of_a_range_or_a_rectangle_becomes_a_task() {
    let rectangle =
        "clEnqueueCopyBufferRect(queue, a, b, (size_t[]){8, 1, 0}, (size_t[]){4, 2, 1}, (size_t[]){16, 3, 2},
                                             64, 256, 32, 0, PLAIN);";
    for code in ["clEnqueueCopyBuffer(queue, a, b, 40, 400, 200, PLAIN);", rectangle] {
        assert_eq!(moved_by(code).edges(), ["twice>copy_to_plus_x", "copy_to_plus_x>plus"]);
    }
}

#[test]
fn sub_buffers_are_joined_and_taken_apart() {
    let body = r#"
        cl_mem whole = clCreateBuffer(context, 0, 2 * BYTES, NULL, NULL), out = clCreateBuffer(context, 0, 2 * BYTES, NULL, NULL);
        #define PART(of, start) clCreateSubBuffer(of, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){start, BYTES}, NULL)
        run("twice", filled(1), PART(whole, 0));
        run("plus", filled(2), PART(whole, BYTES));
        over(kernel("both", whole, out), 2 * N);
        cl_mem last = filled(3);
        run("add_to", PART(out, BYTES / 2), last);
        show(last);"#;
    let kernel = "__kernel void both(__global int *x, __global int *y) { y[I] = x[I] - x[511 - I]; }";
    let expected = [
        "twice>copy_to_both_x",
        "plus>copy_to_both_x_2",
        "copy_to_both_x>copy_to_both_x_2",
        "copy_to_both_x_2>both",
        "both>copy_to_add_to_x",
        "copy_to_add_to_x>add_to",
    ];
    assert_eq!(Captured::of(kernel, body).whole().edges(), expected);
}

#[test]
fn images_are_copied_from_buffers_to_each_other_and_back() {
    let body = r#"
        #define IMAGE clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, \
            &(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 32, .image_height = 8}, NULL, NULL)
        size_t origin[] = {0, 0, 0}, all[] = {32, 8, 1};
        cl_mem a = empty(), first = IMAGE, second = IMAGE, third = IMAGE, b = empty();
        run("twice", filled(1), a);
        clEnqueueCopyBufferToImage(queue, a, first, 0, origin, all, PLAIN);
        cl_kernel shift = kernel("shift", first, second);
        SET(shift, 2, cl_sampler, clCreateSampler(context, 0, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, NULL));
        CHECK(clEnqueueNDRangeKernel(queue, shift, 2, NULL, all, NULL, PLAIN));
        clEnqueueFillImage(queue, third, (int[4]){0}, origin, all, PLAIN);
        clEnqueueCopyImage(queue, second, third, (size_t[]){1, 2, 0}, (size_t[]){5, 0, 0}, (size_t[]){9, 4, 1}, PLAIN);
        clEnqueueCopyImageToBuffer(queue, third, b, origin, all, 0, PLAIN);
        run("plus", b, a);
        show(a);"#;
    let kernel = "__kernel void shift(read_only image2d_t x, write_only image2d_t y, sampler_t how) {
        int2 at = (int2)(I, get_global_id(1));
        write_imageui(y, at, read_imageui(x, how, at + 1));
    }";
    let captured = Captured::of(kernel, body).whole();
    assert_eq!(captured.edges(), ["twice>shift", "shift>copy_to_plus_x", "copy_to_plus_x>plus"]);
    assert_eq!(captured.argument("shift", "how")["sampler"]["addressing"].as_str(), Some("clamp"));
}

#[test]
fn a_fill_stays_a_fill_and_a_reused_output_is_no_edge() {
    let body = r#"
        cl_mem a = empty(), b = empty();
        run("twice", filled(1), a);
        clEnqueueFillBuffer(queue, b, &(int){7}, sizeof(int), 0, BYTES, PLAIN);
        run("add_to", a, b);
        run("plus", b, a);
        show(a);"#;
    let captured = Captured::of("", body).whole();
    assert_eq!(captured.edges(), ["twice>add_to", "add_to>plus"]);
    assert_eq!(captured.setting("add_to.y", "fill").unwrap(), "7");
}

#[test]
fn an_output_is_updated_if_it_is_read_or_only_partly_written_but_padding_does_not_count() {
    let kernels = "
        __kernel void most(__global int *x, __global int *y) { atomic_max(y + I, x[I]); }
        __kernel void blas(__global int *x, __global float *y) { y[I] = x[I] + (x[0] < 0) * y[I]; }
        __kernel void last(__global int *x, __global int *y) { y[I] = x[255] + I; }";
    let ending = |first: &str, items: usize, second: &str| {
        let body = format!(
            r#"cl_mem a = filled(1), b = empty();
               over(kernel("{first}", filled(2), a), {items});
               over(kernel("{second}", a, b), 250);
               show(a);"#
        );
        Captured::of(kernels, &body).whole().access(first, "y").to_owned()
    };
    assert_eq!(ending("most", 256, "plus"), "read_write");
    assert_eq!(ending("blas", 256, "plus"), "write");
    assert_eq!(ending("twice", 100, "plus"), "read_write");
    assert_eq!(ending("twice", 250, "plus"), "write");
    assert_eq!(ending("twice", 250, "last"), "read_write");
}

#[test]
fn memory_that_the_host_may_not_read_and_one_buffer_as_two_arguments_are_captured() {
    let body = r#"
        cl_mem hidden = clCreateBuffer(context, CL_MEM_HOST_NO_ACCESS, BYTES, NULL, NULL), out = filled(2);
        run("twice", filled(1), hidden);
        run("plus", hidden, hidden);
        run("add_to", hidden, out);
        show(out);"#;
    assert_eq!(Captured::of("", body).whole().edges(), ["twice>plus", "twice>plus", "plus>add_to"]);
}

#[test]
fn one_buffer_may_be_two_inputs_and_the_free_order_of_a_list_is_passed_on() {
    let kernel = "__kernel void keep(__global int *x, __global int *y, __global int *same, __global int *count) {
        y[atomic_inc(count)] = x[I] + same[I];
    }";
    let body = r#"
        cl_mem a = filled(1), list = filled(2), out = empty();
        cl_kernel keep = kernel("keep", a, list);
        SET(keep, 2, cl_mem, a);
        SET(keep, 3, cl_mem, clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(int), &(int){0}, NULL));
        over(keep, N);
        run("twice", list, out);
        clFinish(queue);"#;
    let captured = Captured::of(kernel, body).whole();
    assert_eq!(captured.setting("twice.y", "compare").unwrap(), "\"sorted\"");
    assert_eq!(captured.summary["tunable_tasks"], 1);
    let [warning] = crate::support::items(&captured.summary["warnings"]) else { panic!("{}", captured.summary) };
    assert!(warning.as_str().unwrap().starts_with("atomics decide the order of `keep.y"), "{warning}");
}
