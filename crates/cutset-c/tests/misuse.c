/* Prints the status and the message of each call that is wrong. */
#include <cutset.h>
#include <stdio.h>

static int fail(void *context, uint64_t frame, const cutset_input *inputs, size_t input_count,
                const cutset_output *outputs, size_t output_count) {
    (void)context, (void)frame, (void)inputs, (void)input_count, (void)outputs, (void)output_count;
    return 7;
}

static void show(cutset_status status) { printf("%d %.200s\f", status, status ? cutset_message() : ""); }

int main(int argc, char **argv) {
    (void)argc;
    cutset_pipeline *pipeline;
    cutset_task task = {"decode", fail, NULL};
    show(cutset_load(argv[1], "absent.json", &task, 1, &pipeline));
    show(cutset_load(NULL, argv[2], &task, 1, &pipeline));
    show(cutset_push(pipeline, NULL, 0));
    cutset_free(pipeline);

    if (cutset_load(argv[1], argv[2], &task, 1, &pipeline) != CUTSET_OK) return 1;
    size_t count;
    const cutset_port *port = cutset_outputs(pipeline, &count);
    printf("0 %zu %s %s %zu %d %zu\f", count, port->name, port->element, port->dimensions, (int)port->shape[0], port->bytes);

    char memory[256] = {0};
    cutset_input input = {memory, 63};
    cutset_output output = {memory, sizeof memory};
    show(cutset_take(pipeline, &output, 1));
    show(cutset_push(pipeline, &input, 1));
    show(cutset_push(pipeline, &input, 0));
    input.bytes = cutset_inputs(pipeline, NULL)->bytes;
    show(cutset_push(pipeline, &input, 1));
    show(cutset_take(pipeline, &output, 1));
    cutset_free(pipeline);
    return 0;
}
