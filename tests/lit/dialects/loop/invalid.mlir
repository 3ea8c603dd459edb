// RUN: ren-opt %s --split-input-file --verify-diagnostics

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-note @below {{the dependence is here}}
  loop.edge @a -> @b FLOW (latency = 6)
  loop.schedule (ii = 8) {
    loop.start @a at 0
    // expected-error @below {{breaks C2: 'b' starts at 4, but its dependence on 'a' allows 6 at the earliest (2 short)}}
    loop.start @b at 4
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  loop.schedule (ii = 8) {
    loop.start @a at 0
    // expected-error @below {{breaks C4: MMA_UNIT has capacity 1, but is used 2 times in rows 0 to 1 of 8, by 'a', 'b'}}
    loop.start @b at 14
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-error @below {{leaves out 'b'}}
  loop.schedule (ii = 8) {
    loop.start @a at 0
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  loop.schedule (ii = 8) {
    // expected-note @below {{the first is here}}
    loop.start @a at 0
    // expected-error @below {{repeats 'a'}}
    loop.start @a at 4
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  loop.schedule (ii = 8) {
    // expected-error @below {{is the earliest start, so it must be at 0}}
    loop.start @a at 1
    loop.start @b at 5
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-error @below {{has ii 0, which must be at least 1}}
  loop.schedule (ii = 0) {
    loop.start @a at 0
    loop.start @b at 4
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-error @below {{'ii'}}
  loop.schedule {
    loop.start @a at 0
    loop.start @b at 4
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-error @below {{the lower_bound is 9, but II 8 is valid}}
  loop.schedule (ii = 8, lower_bound = 9) {
    loop.start @a at 0
    loop.start @b at 4
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-error @below {{MaxLive is 2, above the register_limit of 1}}
  loop.schedule (ii = 8, register_limit = 1) {
    loop.start @a at 0
    loop.start @b at 4
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-error @below {{there are 2 stages, above the max_stages of 1}}
  loop.schedule (ii = 8, max_stages = 1) {
    loop.start @a at 0
    loop.start @b at 12
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  loop.schedule (ii = 8) {
    // expected-error @below {{cannot stand in a loop.schedule}}
    loop.barrier
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-note @below {{the dependence is here}}
  loop.edge @b -> @a FLOW
  loop.ordering {
    // expected-error @below {{puts 'a' before its producer 'b'}}
    loop.issue @a
    loop.issue @b
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-error @below {{breaks H1}}
  loop.ordering (halves = 1) {
    loop.issue @b
    loop.issue @a
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-error @below {{breaks H4: vgpr_peak is 2}}
  loop.ordering (max_vgpr = 1) {
    loop.issue @a
    loop.issue @b
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-error @below {{has max_vgpr -1, which must not be negative}}
  loop.ordering (max_vgpr = -1) {
    loop.issue @a
    loop.issue @b
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-error @below {{needs halves = 1}}
  loop.ordering (max_globals_per_block = 1) {
    loop.issue @a
    loop.issue @b
  }
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  // expected-error @below {{names the unknown op 'bb'; did you mean 'b'?}}
  loop.edge @a -> @bb FLOW
}

// -----

loop.body @l {
  loop.op @a COMPUTE on @MMA_UNIT (latency = 4, vgpr_def = 2)
  loop.op @b COMPUTE on @MMA_UNIT (latency = 4)
  loop.edge @a -> @b FLOW
  // expected-error @below {{the edges a -> b -> a form a cycle within one iteration}}
  loop.edge @b -> @a ANTI
}

// -----

loop.body @l {
  // expected-error @below {{'m' is a COMPUTE, which runs on MMA_UNIT, but its resource is LDS}}
  loop.op @m COMPUTE on @LDS
}

// -----

loop.body @l {
  // expected-error @below {{'loop.op' has no 'latncy'; did you mean 'latency'?}}
  loop.op @m GENERIC on @LDS (latncy = 1)
}

// -----

loop.body @l {
  // expected-error @below {{'latency' is given twice}}
  loop.op @m GENERIC on @LDS (latency = 1, latency = 2)
}

// -----

loop.body @l {
  // expected-error @below {{does not fit in 64 bits}}
  loop.op @m GENERIC on @LDS (latency = 99999999999999999999)
}

// -----

loop.body @l {
  // expected-error @below {{has capacity 0, which must be at least 1}}
  loop.resource @R (capacity = 0)
}

// -----

loop.body @l {
  // expected-note @below {{the first is here}}
  loop.resource @R
  // expected-error @below {{repeats resource 'R'}}
  loop.resource @R
}

// -----

// expected-error @below {{must be directly inside a loop.body}}
loop.ordering {}

// -----

// expected-error @below {{must be inside a loop.ordering, loop.schedule or loop.program}}
loop.barrier

// -----

loop.body @l {
  loop.op @m COMPUTE on @MMA_UNIT
  // expected-error @below {{max_globals_per_block must be an integer of at least 0}}
  loop.program (max_globals_per_block = -1) prologue {} kernel {} epilogue {}
}
