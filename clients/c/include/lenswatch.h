/* Sends frames and model outputs to a lenswatch agent, from C99 or C++ on Linux.
 *
 * No call aborts, throws or raises a signal, and no sender's call blocks: when the agent is slow
 * or gone, the observation is dropped and counted, and a later call connects again.
 * Strings are UTF-8. Nothing that you pass is used after the call returns.
 * Use a sender from one thread at a time. */

#ifndef LENSWATCH_H
#define LENSWATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lenswatch_sender lenswatch_sender;

/* Start from zeros: a field that is left 0 or NULL takes its default. */
typedef struct lenswatch_frame {
    const void *pixels; /* all planes, one after another */
    size_t size;        /* their bytes, which must be just what the other fields call for */
    uint32_t width;
    uint32_t height;
    const char *format; /* ffmpeg's name: "bgr24", "rgb24", "gray", "nv12", "yuyv422" and so on */
    size_t stride;      /* bytes from one row of the first plane to the next; 0 for no padding */
    const char *range;  /* of YUV: "limited" (the default) or "full" */
    const char *matrix; /* of YUV: "bt601" (the default) or "bt709" */
} lenswatch_frame;

typedef struct lenswatch_detection {
    uint32_t class_index;
    float score;  /* from 0 to 1 */
    float box[4]; /* left, top, width and height, in any one unit */
} lenswatch_detection;

/* Start from zeros, and set either `logits`, `probabilities` or `is_detector`. */
typedef struct lenswatch_outputs {
    const float *logits;
    const float *probabilities;
    const float *variances; /* of the logits, from a model with a VBLL head; optional */
    size_t class_count;     /* the length of those three */
    const float *embedding; /* the input of the model's last linear layer; optional */
    size_t embedding_size;
    bool is_detector; /* with no detections, it says that nothing was found */
    const lenswatch_detection *detections;
    size_t detection_count;
} lenswatch_outputs;

/* A sender to `lenswatch run unix:PATH`, which need not be running yet. It is NULL only if `path`
 * cannot name a socket. Every call below takes a NULL sender, and does nothing. */
lenswatch_sender *lenswatch_open(const char *path);
void lenswatch_close(lenswatch_sender *sender);

/* These hold until they are set again, and NULL unsets them. */

/* Names the model, so that an update is reported as a mismatch and not as drift. */
bool lenswatch_set_model_id(lenswatch_sender *sender, const char *model_id);
/* Names what the app is doing, such as the product on the line. It selects the normals. */
bool lenswatch_set_context(lenswatch_sender *sender, const char *context);
/* Names the classes, in the model's order. */
bool lenswatch_set_class_names(lenswatch_sender *sender, const char *const *names, size_t count);

/* Sends a frame, outputs or both; the other may be NULL. False means that it was dropped. */
bool lenswatch_send(lenswatch_sender *sender, const lenswatch_frame *frame,
                    const lenswatch_outputs *outputs);

uint64_t lenswatch_sent(const lenswatch_sender *sender);
uint64_t lenswatch_dropped(const lenswatch_sender *sender);
/* Why a call last failed, or "". It is valid until the next call that changes the sender. */
const char *lenswatch_last_error(const lenswatch_sender *sender);

/* What `lenswatch ctl` does, for the agent that runs with `--state-dir state_dir`.
 *
 * With a NULL `reply` these do not block either: true means that the request was handed over.
 * Otherwise they wait up to two minutes, and true means that it was carried out. `reply` then gets
 * the agent's answer or {"ok":false,"error":"..."} as a string of JSON, cut to `capacity` bytes. */
bool lenswatch_status(const char *state_dir, char *reply, size_t capacity);
/* With 0 seconds, the pause lasts until lenswatch_resume. */
bool lenswatch_pause(const char *state_dir, double seconds, char *reply, size_t capacity);
bool lenswatch_resume(const char *state_dir, char *reply, size_t capacity);
bool lenswatch_accept(const char *state_dir, bool force, char *reply, size_t capacity);
/* With 0 seconds, it learns for as long as the agent is configured to. */
bool lenswatch_relearn(const char *state_dir, bool model_only, double seconds, char *reply,
                       size_t capacity);
bool lenswatch_rollback(const char *state_dir, char *reply, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
