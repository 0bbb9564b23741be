
/* The configuration whose size is nearest by ratio, or NULL. Its launches are still those of its own size.
   The sizes are, in order: $names. */
static inline const cutset_config *$model_nearest(const char *task, const char *device, $parameters) {
    const double wanted[] = {$arguments};
    const cutset_config *nearest = NULL;
    double least = 0;
    for (size_t at = 0; at < sizeof $model_configs / sizeof *$model_configs; at++) {
        double distance = 1;
        for (size_t axis = 0; axis < sizeof wanted / sizeof *wanted; axis++)
            distance *= cutset_ratio(wanted[axis], $model_positions[at][axis]);
        if (cutset_matches(&$model_configs[at], task, device) && (!nearest || distance < least)) {
            nearest = &$model_configs[at];
            least = distance;
        }
    }
    return nearest;
}
