
/* The first that matches, or NULL. `device` is a name in the platform or a CL_DEVICE_NAME. A NULL matches anything. */
static inline const cutset_config *$model_find(const char *task, const char *device, const char *size) {
    for (size_t at = 0; at < sizeof $model_configs / sizeof *$model_configs; at++) {
        const cutset_config *one = &$model_configs[at];
        if (cutset_matches(one, task, device) && (!size || !strcmp(size, one->size))) return one;
    }
    return NULL;
}

/* It goes by the names, since each file that includes this header has its own copy of the configurations. */
static inline const cutset_details *$model_details_of(const cutset_config *config) {
    for (size_t at = 0; config && at < sizeof $model_configs / sizeof *$model_configs; at++) {
        const cutset_config *one = &$model_configs[at];
        if (!strcmp(config->task, one->task) && !strcmp(config->device, one->device) && !strcmp(config->size, one->size))
            return &$model_all_details[at];
    }
    return NULL;
}

static inline const cutset_extras *$model_extras_of(const cutset_config *config) {
    const cutset_details *details = $model_details_of(config);
    return details ? &$model_all_extras[details - $model_all_details] : NULL;
}

/* One for each launch, or NULL unless the configuration is CUDA's. */
static inline const cutset_cuda_step *$model_cuda_steps_of(const cutset_config *config) {
    const cutset_details *details = $model_details_of(config);
    return details ? $model_all_cuda[details - $model_all_details].steps : NULL;
}

/* The loop that a task is in, or NULL. A NULL size stands for the first. */
static inline const cutset_loop *$model_loop_of(const char *task, const char *size) {
    for (const cutset_loop *loop = $model_loops; loop->name; loop++) {
        for (size_t at = 0; at < loop->task_count; at++) {
            if (!strcmp(task, loop->tasks[at]) && (!size || !strcmp(size, loop->size))) return loop;
        }
    }
    return NULL;
}

/* The tasks in an order to run them in, and NULL after the last. A NULL size stands for the first. */
static inline const cutset_place *$model_place_at(const char *size, size_t position) {
    for (const cutset_place *place = $model_places; place->task; place++) {
        if (!strcmp(size ? size : $model_places->size, place->size) && position-- == 0) return place;
    }
    return NULL;
}
