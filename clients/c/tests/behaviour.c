/* The library against a real agent. Run it in an empty folder, with the lenswatch binary's path. */

#include <assert.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lenswatch.h"

/* The alarm in main ends a wait that is in vain, and any call that blocks. */
#define UNTIL(condition) while (!(condition)) usleep(10000)

static uint8_t pixels[480][640][3];
static const lenswatch_frame vga = {
    .pixels = pixels, .size = sizeof pixels, .width = 640, .height = 480, .format = "bgr24"};
static const float scores[] = {0.1f, 0.7f, 0.2f};
static const lenswatch_outputs classes = {.probabilities = scores, .class_count = 3};
static char reply[1 << 16];
static const char *binary;

static pid_t start_agent(void) {
    pid_t agent = fork();
    assert(agent >= 0);
    if (agent == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl(binary, binary, "run", "--quiet", "unix:cam.sock", "--learn", "1h",
              "--state-dir", "state", (char *)NULL);
        _exit(1);
    }
    return agent;
}

static void end_agent(pid_t agent) {
    kill(agent, SIGKILL);
    waitpid(agent, NULL, 0);
}

static bool status_has(const char *text) {
    return lenswatch_status("state", reply, sizeof reply) && strstr(reply, text);
}

static void refused(const lenswatch_frame *frame, const lenswatch_outputs *outputs, const char *why) {
    lenswatch_sender *sender = lenswatch_open("cam.sock");
    assert(!lenswatch_send(sender, frame, outputs));
    assert(strstr(lenswatch_last_error(sender), why));
    assert(lenswatch_dropped(sender) == 1 && lenswatch_sent(sender) == 0);
    lenswatch_close(sender);
}

static void bad_arguments_are_refused_with_the_cause(void) {
    lenswatch_frame frame = vga;
    frame.size = 100;
    refused(&frame, NULL, "100 bytes");
    frame = vga, frame.format = "mjpeg";
    refused(&frame, NULL, "unknown pixel format");
    frame = vga, frame.range = "wide";
    refused(&frame, NULL, "limited");
    frame = vga, frame.width = UINT32_MAX;
    refused(&frame, NULL, "limit");
    frame = vga, frame.pixels = NULL;
    refused(&frame, NULL, "NULL");
    refused(NULL, NULL, "neither");
    refused(NULL, &(lenswatch_outputs){0}, "exactly one");
    refused(NULL, &(lenswatch_outputs){.logits = scores, .class_count = SIZE_MAX}, "limit");
    refused(NULL, &(lenswatch_outputs){.is_detector = true, .detection_count = 2}, "NULL");

    assert(!lenswatch_open(NULL) && !lenswatch_open(""));
    assert(!lenswatch_send(NULL, &vga, NULL) && !lenswatch_set_context(NULL, "a"));
    lenswatch_close(NULL);
}

static void a_missing_agent_is_named(void) {
    refused(&vga, &classes, "no agent answers at cam.sock");
    assert(!lenswatch_status("state", reply, sizeof reply) && strstr(reply, "no agent answers"));
    assert(!lenswatch_status("state", reply, 4) && strlen(reply) == 3);
    assert(!lenswatch_pause("state", 0, NULL, 0));
}

static void every_observation_arrives(lenswatch_sender *sender) {
    UNTIL(lenswatch_send(sender, &vga, &classes));
    char frames[32];
    for (int count = 1; count < 20; count++) {
        snprintf(frames, sizeof frames, "\"frames\":%d,", count);
        UNTIL(status_has(frames));
        assert(lenswatch_send(sender, &vga, &classes));
    }
}

static void a_stopped_agent_blocks_nothing(lenswatch_sender *sender, pid_t agent) {
    const lenswatch_detection found = {.class_index = 2, .score = 0.9f, .box = {1, 2, 3, 4}};
    const lenswatch_outputs boxes = {.is_detector = true, .detections = &found, .detection_count = 1};
    kill(agent, SIGSTOP);
    waitpid(agent, NULL, WUNTRACED);
    uint64_t sent = lenswatch_sent(sender);
    for (int count = 0; count < 1000; count++) lenswatch_send(sender, &vga, NULL);
    assert(lenswatch_sent(sender) - sent <= 8);
    while (lenswatch_send(sender, NULL, &boxes)) {}
    assert(strstr(lenswatch_last_error(sender), "not keeping up"));
    assert(lenswatch_resume("state", NULL, 0));
    kill(agent, SIGCONT);
    UNTIL(lenswatch_send(sender, &vga, &classes));
}

static void the_agent_takes_requests(void) {
    assert(lenswatch_pause("state", 0, NULL, 0));
    UNTIL(status_has("\"mode\":\"paused\""));
    assert(lenswatch_resume("state", reply, sizeof reply) && !status_has("\"mode\":\"paused\""));
    assert(!lenswatch_pause("state", NAN, reply, sizeof reply));
    assert(lenswatch_relearn("state", false, 60, reply, sizeof reply) && strstr(reply, "\"of_seconds\":60"));
    /* While it learns its first baseline, there is none to add to. */
    assert(!lenswatch_accept("state", false, reply, sizeof reply) && strstr(reply, "\"mode\""));
    lenswatch_rollback("state", reply, sizeof reply);
    assert(strstr(reply, "\"mode\""));
}

int main(int argc, char **argv) {
    assert(argc == 2);
    binary = argv[1];
    alarm(120);
    bad_arguments_are_refused_with_the_cause();
    a_missing_agent_is_named();

    lenswatch_sender *sender = lenswatch_open("unix:cam.sock");
    pid_t agent = start_agent();
    every_observation_arrives(sender);
    the_agent_takes_requests();
    a_stopped_agent_blocks_nothing(sender, agent);

    end_agent(agent);
    assert(!lenswatch_send(sender, &vga, &classes));
    agent = start_agent();
    every_observation_arrives(sender);
    end_agent(agent);
    lenswatch_close(sender);
    return 0;
}
