// The scan family, on top of rows.wgsl. A stretch is a run of packets that one thread takes: all its
// slots if they are in order, and otherwise each by itself.

const STRETCHES = SLOTS - (SLOTS - 1u) * u32(SLOTS_IN_ORDER);

var<private> before_stretch: array<Total, STRETCHES>;
var<private> within_stretch: array<Total, STRETCHES>;

fn start_stretch(which: u32, lap: u32, stretch: u32, pooled: Pooled) {
  before_stretch[stretch] = combine(which, past_blocks, combine(which, this_block, pooled.before));
  within_stretch[stretch] = Total();
  add_to_blocks(which, Total(), lap * STRETCHES + stretch, pooled.total);
}

// The sum of the row up to and including the slot's next share.
fn scan_on(which: u32, slot: u32, share: Total) -> Total {
  let stretch = slot % STRETCHES;
  within_stretch[stretch] = combine(which, within_stretch[stretch], share);
  return combine(which, before_stretch[stretch], within_stretch[stretch]);
}
