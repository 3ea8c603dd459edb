// RUN: ren-opt %s --verify-diagnostics --modulo-schedule --pipeline-loops --unroll-loops \
// RUN:   --for-to-while --while-to-for --scf-to-cf
// RUN: not ren-translate %s --to report 2>&1 | filecheck %s

// CHECK: warning: the scheduler does nothing to 'scf.for': run convert-to-low first
func.func @f(%n: index) {
  // expected-warning @+6 {{modulo-schedule does nothing to 'scf.for': run convert-to-low first}}
  // expected-warning @+5 {{pipeline-loops does nothing to 'scf.for'}}
  // expected-warning @+4 {{unroll-loops does nothing to 'scf.for'}}
  // expected-warning @+3 {{for-to-while does nothing to 'scf.for'}}
  // expected-warning @+2 {{while-to-for does nothing to 'scf.for'}}
  // expected-warning @+1 {{scf-to-cf does nothing to 'scf.for'}}
  scf.for %i = %n to %n step %n {
  }
  return
}
