// Writing a file so that it appears whole or not at all.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/status.h"
#include "wgops_lab.h"

typedef struct job {
  const char *path;
  wgops_status (*write)(FILE *file, const void *context);
  const void *context;
} job;

static wgops_status cannot_write(const job *job) {
  return fail(WGOPS_IO_FAILED, "cannot write %s: %s", job->path, strerror(errno));
}

// Closes `descriptor`, which is -1 if opening it failed.
static wgops_status write_to(const job *job, int descriptor, bool sync) {
  if (descriptor < 0) return cannot_write(job);
  FILE *file = fdopen(descriptor, "wb");
  if (!file) {
    close(descriptor);
    return fail_no_memory();
  }
  wgops_status status = job->write(file, job->context);
  if (fflush(file) != 0 || ferror(file) || (sync && fsync(descriptor) != 0)) {
    status = cannot_write(job);
  }
  if (fclose(file) != 0 && status == WGOPS_OK) status = cannot_write(job);
  return status;
}

// `old` describes the file at `target`, if there is one.
static wgops_status write_beside(const job *job, const char *target, const struct stat *old) {
  static atomic_uint serial;
  const char *slash = strrchr(target, '/');
  char temporary[PATH_MAX + 32];
  int descriptor = -1;
  do {
    snprintf(temporary, sizeof temporary, "%.*s.wgops-%d-%u", slash ? (int)(slash - target) + 1 : 0,
             target, (int)getpid(), atomic_fetch_add(&serial, 1));
    descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
  } while (descriptor < 0 && errno == EEXIST);
  if (descriptor < 0) return cannot_write(job);
  if (old) fchmod(descriptor, old->st_mode & 0777);
  wgops_status status = write_to(job, descriptor, true);
  if (status == WGOPS_OK && rename(temporary, target) != 0) status = cannot_write(job);
  if (status != WGOPS_OK) unlink(temporary);
  return status;
}

static bool is_open_as(const struct stat *file, int descriptor) {
  struct stat stream;
  return fstat(descriptor, &stream) == 0 && stream.st_dev == file->st_dev &&
         stream.st_ino == file->st_ino;
}

static wgops_status write_in_place(const job *job) {
  return write_to(job, open(job->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), false);
}

wgops_status wgops_file_replace(const char *path,
                                wgops_status (*write)(FILE *file, const void *context),
                                const void *context) {
  REQUIRE(path);
  REQUIRE(write);
  const job job = {path, write, context};
  struct stat old;
  if (stat(path, &old) != 0) {
    if (errno != ENOENT) return cannot_write(&job);
    bool is_dangling_link = lstat(path, &old) == 0;
    return is_dangling_link ? write_in_place(&job) : write_beside(&job, path, NULL);
  }
  // A stream continues where it stands, even when the shell has pointed it at a file.
  for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
    if (is_open_as(&old, stream)) return write_to(&job, fcntl(stream, F_DUPFD_CLOEXEC, 0), false);
  }
  if (!S_ISREG(old.st_mode) || strncmp(path, "/dev/fd/", 8) == 0) return write_in_place(&job);
  char target[PATH_MAX];  // A link stays a link.
  if (!realpath(path, target) || access(target, W_OK) != 0) return cannot_write(&job);
  return write_beside(&job, target, &old);
}
