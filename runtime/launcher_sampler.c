// Preloaded by the launcher: samples the main thread's program counter a hundred times a second of its user time.
//
// The program must not notice. The timer counts user time only, so it interrupts no system call. It ends at fork and
// exec. Its signal is SIGURG, which does no harm to a program that resets every handler. The environment is put back
// before main.
#include "runtime/launcher_samples.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

// Linux's clock of the calling thread's user time, which libc gives no name.
#define THREAD_USER_CLOCK ((clockid_t) - 3)

enum { PERIOD_NANOSECONDS = 10 * 1000 * 1000, MOST_TRIES = 16 };

static Samples *samples;
static uintptr_t base, text_start, text_end;

static uintptr_t program_counter(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return context->uc_mcontext.pc;
#else
    (void)context;
    return 0;
#endif
}

static void take_sample(int number, siginfo_t *info, void *context)
{
    (void)number;
    if (info->si_code != SI_TIMER)
        return;
    uintptr_t counter = program_counter(context);
    if (counter < text_start || counter >= text_end) {
        samples->outside++;
        return;
    }
    uint32_t grain = (uint32_t)((counter - base) / SAMPLES_GRAIN);
    for (uint32_t try = 0; try < MOST_TRIES; try++) {
        SampleSlot *slot = &samples->slots[(grain + try) % SAMPLES_SLOTS];
        if (slot->count == 0 || slot->address == grain * SAMPLES_GRAIN) {
            *slot = (SampleSlot){grain * SAMPLES_GRAIN, slot->count + 1};
            return;
        }
    }
}

// The first object is the executable.
static int find_text(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size, (void)data;
    base = object->dlpi_addr;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_LOAD && object->dlpi_phdr[i].p_flags & PF_X) {
            text_start = base + object->dlpi_phdr[i].p_vaddr;
            text_end = text_start + object->dlpi_phdr[i].p_memsz;
        }
    }
    return 1;
}

// The launcher put this library last.
static void restore_environment(void)
{
    unsetenv(SAMPLES_VARIABLE);
    const char *list = getenv("LD_PRELOAD");
    char *colon = list ? strrchr(list, ':') : NULL;
    if (colon)
        *colon = '\0';
    else
        unsetenv("LD_PRELOAD");
}

static void start_timer(void)
{
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG, ._sigev_un._tid = gettid()};
    const struct timespec period = {.tv_nsec = PERIOD_NANOSECONDS};
    timer_t timer;
    dl_iterate_phdr(find_text, NULL);
    if (timer_create(THREAD_USER_CLOCK, &event, &timer) == 0 && sigaction(SIGURG, &action, NULL) == 0)
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}

__attribute__((constructor)) static void start_sampling(void)
{
    const char *path = getenv(SAMPLES_VARIABLE);
    if (!path)
        return;
    int saved = errno;
    int file = open(path, O_RDWR | O_CLOEXEC);
    restore_environment();
    if (file >= 0) {
        samples = mmap(NULL, sizeof *samples, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        close(file);
        if (samples != MAP_FAILED)
            start_timer();
    }
    errno = saved;
}
