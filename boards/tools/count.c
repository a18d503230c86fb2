/* A QEMU plugin that counts the guest's instructions. At exit it writes "ADDRESS COUNT" for each
 * translated block to the file that $INSTRUCTION_COUNTS names. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Debian's QEMU comes without qemu-plugin.h, so these are the few calls that are needed. */
struct tb;
size_t qemu_plugin_tb_n_insns(const struct tb *);
uint64_t qemu_plugin_tb_vaddr(const struct tb *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct tb *, void (*)(unsigned, void *), int flags, void *);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void *), void *);

int qemu_plugin_version = PLUGIN_VERSION;

struct block {
    uint64_t address, length, executed;
    struct block *next;
};

static struct block *blocks;

static void executed(unsigned cpu, void *data) {
    struct block *block = data;
    __atomic_fetch_add(&block->executed, block->length, __ATOMIC_RELAXED);
}

static void translated(uint64_t id, struct tb *tb) {
    struct block *block = calloc(1, sizeof *block);
    if (!block) abort();
    block->address = qemu_plugin_tb_vaddr(tb);
    block->length = qemu_plugin_tb_n_insns(tb);
    block->next = __atomic_exchange_n(&blocks, block, __ATOMIC_ACQ_REL);
    qemu_plugin_register_vcpu_tb_exec_cb(tb, executed, 0, block);
}

static void finished(uint64_t id, void *file) {
    for (struct block *block = blocks; block; block = block->next)
        fprintf(file, "%" PRIu64 " %" PRIu64 "\n", block->address, block->executed);
    fflush(file);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    const char *path = getenv("INSTRUCTION_COUNTS");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file) return -1;
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_atexit_cb(id, finished, file);
    return 0;
}
