/* Streams frames through a plan, with one task done by this program.
 *
 *     cc stream.c $(pkg-config --cflags --libs cutset) -o stream
 *     cutset export model.toml --plan plan.json
 *     ./stream model.toml plan.json
 */
#include <cutset.h>
#include <stdio.h>
#include <stdlib.h>

enum { FRAMES = 10, SAMPLES = 64 };

/* The task `decode` of model.toml. */
static int decode(void *context, uint64_t frame, const cutset_input *inputs, size_t input_count,
                  const cutset_output *outputs, size_t output_count) {
    const float *step = (const float *)context;
    const unsigned char *packet = (const unsigned char *)inputs[0].data;
    float *samples = (float *)outputs[0].data;
    (void)frame, (void)input_count, (void)output_count;
    for (size_t i = 0; i < inputs[0].bytes; i++) samples[i] = *step * packet[i];
    return 0;
}

static void check(cutset_status status) {
    if (status == CUTSET_OK) return;
    fprintf(stderr, "%s\n", cutset_message());
    exit(status);
}

/* Returns false if the pipeline has no frame. */
static bool print_a_frame(cutset_pipeline *pipeline) {
    float squares[SAMPLES];
    cutset_output output = {squares, sizeof squares};
    cutset_status status = cutset_take(pipeline, &output, 1);
    if (status == CUTSET_EMPTY) return false;
    check(status);
    printf("%g\n", squares[SAMPLES - 1]);
    return true;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: stream MODEL PLAN\n");
        return CUTSET_BAD_INPUT;
    }
    float step = 0.5f;
    cutset_task task = {"decode", decode, &step};
    cutset_pipeline *pipeline;
    check(cutset_load(argv[1], argv[2], &task, 1, &pipeline));

    for (int frame = 0; frame < FRAMES; frame++) {
        unsigned char packet[SAMPLES];
        for (int i = 0; i < SAMPLES; i++) packet[i] = (unsigned char)frame;
        cutset_input input = {packet, sizeof packet};
        if (cutset_is_full(pipeline)) print_a_frame(pipeline);
        check(cutset_push(pipeline, &input, 1));
    }
    while (print_a_frame(pipeline)) {
    }
    cutset_free(pipeline);
    return 0;
}
