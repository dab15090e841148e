// The scan family, on top of rows.wgsl. A stretch is what one thread takes in one lap.

var<private> before_stretch: Total;
var<private> within_stretch: Total;

fn start_stretch(which: u32, lap: u32, pooled: Pooled) {
  before_stretch = combine(which, past_blocks, combine(which, this_block, pooled.before));
  within_stretch = Total();
  add_to_blocks(which, Total(), lap, pooled.total);
}

// The sum of the row up to and including the stretch's next share.
fn scan_on(which: u32, share: Total) -> Total {
  within_stretch = combine(which, within_stretch, share);
  return combine(which, before_stretch, within_stretch);
}
