/* Times lenswatch_send for benches/clients.py: `send SOCKET FILE WIDTH HEIGHT COUNT MICROSECONDS`.
 * It sends FILE's RGB frames in turn, with 1,000 logits each, and pauses after each. For every send
 * that succeeds it prints the seconds that it took. With a width of 0 it sends only the logits. */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "lenswatch.h"

enum { CLASSES = 1000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(int argc, char **argv) {
    if (argc != 7) return 2;
    lenswatch_sender *sender = lenswatch_open(argv[1]);
    FILE *file = fopen(argv[2], "rb");
    lenswatch_frame frame = {.width = atoi(argv[3]), .height = atoi(argv[4]), .format = "rgb24"};
    frame.size = (size_t)frame.width * frame.height * 3;
    void *pixels = malloc(frame.size + 1);
    frame.pixels = pixels;
    static float logits[CLASSES] = {9};
    lenswatch_outputs outputs = {.logits = logits, .class_count = CLASSES};
    if (!sender || !file || !pixels) return 2;

    for (int left = atoi(argv[5]); left > 0; left--) {
        if (fread(pixels, 1, frame.size, file) < frame.size) {
            rewind(file);
            if (fread(pixels, 1, frame.size, file) < frame.size) return 2;
        }
        double start = now();
        if (lenswatch_send(sender, frame.size ? &frame : NULL, &outputs)) printf("%.9f\n", now() - start);
        usleep(atoi(argv[6]));
    }
    lenswatch_close(sender);
    return 0;
}
