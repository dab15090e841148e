// The map family. Generated code supplies compute_packet() and store_packet(), and map_packets(),
// which calls one of the first three here.
//
// A thread takes one, two or four packets. It computes them all before it stores any, which keeps
// their loads in flight at once. They are written out because WGSL's loops carry hidden counters.

fn map_1(group: u32, thread: u32) { store_packet(compute_packet(group, thread, 0u)); }

fn map_2(group: u32, thread: u32) {
  let a = compute_packet(group, thread, 0u);
  let b = compute_packet(group, thread, 1u);
  store_packet(a);
  store_packet(b);
}

fn map_4(group: u32, thread: u32) {
  let a = compute_packet(group, thread, 0u);
  let b = compute_packet(group, thread, 1u);
  let c = compute_packet(group, thread, 2u);
  let d = compute_packet(group, thread, 3u);
  store_packet(a);
  store_packet(b);
  store_packet(c);
  store_packet(d);
}

// Follows one of those that ran in haste, and mends what it stored.
fn mend_map(group: u32, thread: u32) {
  if !saw_rare_case { return; }
  is_hasty = false;
  for (var turn = 0u; turn < TURNS; turn++) { store_packet(compute_packet(group, thread, turn)); }
}

// One workgroup in every 2^seam_spacing() takes the packets that cross rows.
fn map_with_seams(group: u32, thread: u32) {
  let seam_group = group >> seam_spacing();
  if group != seam_group << seam_spacing() {
    map_packets(group - seam_group - 1u, thread);
  } else if thread < seams_per_group() {
    store_packet(compute_seam(seam_group * seams_per_group() + thread));
  }
}
