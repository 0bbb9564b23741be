/* libcutset: runs a plan that `cutset export --plan` has written.
 *
 * cbindgen makes this file from the crate's source. A pipeline is for one thread at a time. */

#ifndef CUTSET_H
#define CUTSET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a call has ended. After any other than `CUTSET_OK`, `cutset_message` says more. Later versions may add some.
typedef enum cutset_status {
  CUTSET_OK = 0,
  // A task has failed, or one launch ran for more than 10 seconds. The pipeline can only be freed.
  CUTSET_FAILED = 1,
  // The model, the plan, a file that the model names or an argument is at fault.
  CUTSET_BAD_INPUT = 2,
  // The machine lacks OpenCL, one of the plan's devices, or memory.
  CUTSET_MACHINE = 3,
  // A frame must be taken before another is pushed.
  CUTSET_FULL = 4,
  // There is no frame to take.
  CUTSET_EMPTY = 5,
  // A defect in cutset. The pipeline can only be freed.
  CUTSET_INTERNAL = 6,
} cutset_status;

// A running plan. Frames come out in the order in which they went in. Its kernels run in this process.
typedef struct cutset_pipeline cutset_pipeline;

// Bytes that are only read, laid out as on the device.
typedef struct cutset_input {
  const void *data;
  size_t bytes;
} cutset_input;

// Bytes that are written, laid out as on the device.
typedef struct cutset_output {
  void *data;
  size_t bytes;
} cutset_output;

// Does a task for one frame, in one of the pipeline's threads. Frames come in order, and one at a time.
//
// `inputs` are the buffers that the task only reads, and `outputs` those that it writes or updates, each in the model's
// order. Any result but 0 ends the pipeline. It must not throw.
typedef int (*cutset_work)(void *context,
                           uint64_t frame,
                           const struct cutset_input *inputs,
                           size_t input_count,
                           const struct cutset_output *outputs,
                           size_t output_count);

// One of the model's tasks, done by a function of the program. The plan must have it on a CPU.
typedef struct cutset_task {
  const char *name;
  cutset_work work;
  // It is passed to `work`, until the pipeline is freed.
  void *context;
} cutset_task;

// One of a pipeline's inputs or outputs.
typedef struct cutset_port {
  // The buffer's name in the model.
  const char *name;
  // Its type as the model has it, such as `f32` or `u8x4`.
  const char *element;
  // Its extents in elements, the slowest dimension first.
  const uint64_t *shape;
  size_t dimensions;
  // Its size in one frame.
  size_t bytes;
} cutset_port;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Reads a model and its plan from their files, builds the kernels and starts a thread for each stage.
//
// `tasks` may be NULL if `task_count` is 0. After a failure, `*pipeline` is NULL.
enum cutset_status cutset_load(const char *model,
                               const char *plan,
                               const struct cutset_task *tasks,
                               size_t task_count,
                               struct cutset_pipeline **pipeline);

// Ends a pipeline, with the frames that it still has. NULL is ignored.
void cutset_free(struct cutset_pipeline *pipeline);

// What each frame needs, with their number in `*count`. They last as long as the pipeline.
const struct cutset_port *cutset_inputs(const struct cutset_pipeline *pipeline, size_t *count);

// What each frame gives, with their number in `*count`. They last as long as the pipeline.
const struct cutset_port *cutset_outputs(const struct cutset_pipeline *pipeline, size_t *count);

// Whether a frame must be taken before another is pushed. Keeping it full gives the highest throughput.
bool cutset_is_full(const struct cutset_pipeline *pipeline);

// Copies a frame in. `inputs` has an entry for each of `cutset_inputs`.
enum cutset_status cutset_push(struct cutset_pipeline *pipeline, const struct cutset_input *inputs, size_t count);

// Waits for the oldest frame, and copies it out. `outputs` has an entry for each of `cutset_outputs`.
enum cutset_status cutset_take(struct cutset_pipeline *pipeline, const struct cutset_output *outputs, size_t count);

// Why this thread's last failed call has failed, in UTF-8. It is valid until the thread's next failure.
const char *cutset_message(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CUTSET_H */
