/* The other files that a dataset's elements lie in: behind an external link, in raw external
 * storage, or as the sources of a virtual dataset. The library reads one that is missing or short
 * as fill values, and does not notice one that changes.
 *
 * Such a dataset has parts, each with a hash of its files' stamps. Part 0 is the dataset itself,
 * and part m + 1 is its virtual mapping m. `path` is the file that the user named.
 */
#ifndef RUNTIME_IO_HDF5_SOURCES_H
#define RUNTIME_IO_HDF5_SOURCES_H

#include "runtime/io/hdf5_library.h"

/* For a dataset that was opened through hdf5_open_input. */
bool sources_are_used(hid_t id);

int sources_count_parts(hid_t id);

/* Checks that all the files are there, closed and long enough, and fills a stamp for each part. */
bool sources_stamp(hid_t id, const char *path, Hash *stamps, Error *error);

/* Checks that the parts which `selection` may touch are as they were stamped. */
bool sources_check(hid_t id, const char *path, hid_t selection, int part_count, const Hash *stamps,
                   Error *error);

#endif
