// The memory ceiling: reads one array and writes another, and does nothing else. Each workgroup
// takes an equal share of both, so that reads and writes mix as in a real kernel.
// uniforms[0] holds the two shares and the two lengths, in vectors.

fn copy_read(group: u32, place: u32) -> vec4u {
  let sizes = uniforms[0];
  let at = group * sizes.x + place;
  var value = vec4u();
  if (place < sizes.x) & (at < sizes.z) { value = copy_from[at]; }
  return value;
}

fn copy_write(group: u32, place: u32, value: vec4u) {
  let sizes = uniforms[0];
  let at = group * sizes.y + place;
  if (place < sizes.y) & (at < sizes.w) { copy_to[at] = value; }
}

fn copy_vectors(group: u32, thread: u32, count: u32) {
  var value = copy_read(group, thread);
  if count > 1u { value ^= copy_read(group, thread + WORKGROUP_SIZE); }
  if count > 2u {
    value ^= copy_read(group, thread + WORKGROUP_SIZE * 2u);
    value ^= copy_read(group, thread + WORKGROUP_SIZE * 3u);
  }
  copy_write(group, thread, value);
  if count > 1u { copy_write(group, thread + WORKGROUP_SIZE, value); }
  if count > 2u {
    copy_write(group, thread + WORKGROUP_SIZE * 2u, value);
    copy_write(group, thread + WORKGROUP_SIZE * 3u, value);
  }
  // Keeps the reads of a thread with nothing to write from being optimised away.
  if all(value == vec4u(0x9e3779b9u)) { copy_to[0] = value; }
}
