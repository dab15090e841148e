// A device's lock. A fork waits for those of the CPU devices, so that the child finds them free and
// their state whole.
#include "core/device.h"

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static wgops_device *cpu_devices;

static void initialise(pthread_mutex_t *lock) {
  pthread_mutexattr_t recursive;
  pthread_mutexattr_init(&recursive);
  pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(lock, &recursive);
  pthread_mutexattr_destroy(&recursive);
}

void device_create_lock(wgops_device *device) {
  initialise(&device->lock);
  if (!device_shares_host_memory(device)) return;
  pthread_mutex_lock(&list_lock);
  device->next_cpu = cpu_devices;
  cpu_devices = device;
  pthread_mutex_unlock(&list_lock);
}

void device_destroy_lock(wgops_device *device) {
  if (device_shares_host_memory(device)) {
    pthread_mutex_lock(&list_lock);
    wgops_device **link = &cpu_devices;
    while (*link != device) link = &(*link)->next_cpu;
    *link = device->next_cpu;
    pthread_mutex_unlock(&list_lock);
  }
  pthread_mutex_destroy(&device->lock);
}

static void before_fork(void) {
  pthread_mutex_lock(&list_lock);
  for (wgops_device *device = cpu_devices; device; device = device->next_cpu) device_lock(device);
}

static void in_parent(void) {
  for (wgops_device *device = cpu_devices; device; device = device->next_cpu) {
    device_unlock(device, WGOPS_OK);
  }
  pthread_mutex_unlock(&list_lock);
}

// Only its owner can unlock a recursive lock, and the child's thread is another.
static void in_child(void) {
  for (wgops_device *device = cpu_devices; device; device = device->next_cpu) {
    initialise(&device->lock);
  }
  pthread_mutex_unlock(&list_lock);
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(before_fork, in_parent, in_child);
}
