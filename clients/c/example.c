/* An app that shows its frames and its model's outputs to lenswatch. It is both C and C++.
 * Its camera is stdin:
 *
 *     lenswatch run unix:cam.sock --learn 1h &
 *     lenswatch demo --render dark --frames 200 | ./example cam.sock
 */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lenswatch.h"

enum { WIDTH = 160, HEIGHT = 120, CLASSES = 3 };

static uint8_t pixels[HEIGHT][WIDTH][3];

/* Your model goes here. This one names the colour in the middle of the picture. */
static void classify(float logits[CLASSES]) {
    for (int channel = 0; channel < CLASSES; channel++)
        logits[channel] = pixels[HEIGHT / 2][WIDTH / 2][channel] / 8.0f;
}

int main(int argc, char **argv) {
    lenswatch_sender *sender = lenswatch_open(argc > 1 ? argv[1] : "cam.sock");
    const char *const names[CLASSES] = {"red", "green", "blue"};
    lenswatch_set_class_names(sender, names, CLASSES);
    lenswatch_set_model_id(sender, "colours-1");

    lenswatch_frame frame;
    memset(&frame, 0, sizeof frame);
    frame.pixels = pixels;
    frame.size = sizeof pixels;
    frame.width = WIDTH;
    frame.height = HEIGHT;
    frame.format = "rgb24";

    float logits[CLASSES];
    lenswatch_outputs outputs;
    memset(&outputs, 0, sizeof outputs);
    outputs.logits = logits;
    outputs.class_count = CLASSES;

    while (fread(pixels, sizeof pixels, 1, stdin) == 1) {
        classify(logits);
        lenswatch_send(sender, &frame, &outputs);
        usleep(1000000 / 30);
    }

    printf("sent %" PRIu64 ", dropped %" PRIu64 " %s\n", lenswatch_sent(sender),
           lenswatch_dropped(sender), lenswatch_last_error(sender));
    lenswatch_close(sender);
    return 0;
}
