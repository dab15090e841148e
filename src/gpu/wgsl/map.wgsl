// The map family. Generated code supplies compute_packet() and store_packet().
//
// A thread takes one, two or four packets, a workgroup apart, so that neighbours stay together in
// memory. It computes them all before it stores any, which keeps their loads in flight at once.
// They are written out because WGSL's loops carry hidden counters.

fn map_1(group: u32, thread: u32) {
  store_packet(compute_packet(group * WORKGROUP_SIZE + thread));
}

fn map_2(group: u32, thread: u32) {
  let first = group * WORKGROUP_SIZE * 2u + thread;
  let a = compute_packet(first);
  let b = compute_packet(first + WORKGROUP_SIZE);
  store_packet(a);
  store_packet(b);
}

fn map_4(group: u32, thread: u32) {
  let first = group * WORKGROUP_SIZE * 4u + thread;
  let a = compute_packet(first);
  let b = compute_packet(first + WORKGROUP_SIZE);
  let c = compute_packet(first + WORKGROUP_SIZE * 2u);
  let d = compute_packet(first + WORKGROUP_SIZE * 3u);
  store_packet(a);
  store_packet(b);
  store_packet(c);
  store_packet(d);
}

// Follows one of those that ran in haste, and mends what it stored.
fn mend_map(group: u32, thread: u32, packets: u32) {
  if !saw_rare_case { return; }
  is_hasty = false;
  for (var i = 0u; i < packets; i++) {
    store_packet(compute_packet((group * packets + i) * WORKGROUP_SIZE + thread));
  }
}
