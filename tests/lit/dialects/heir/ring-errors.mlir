// RUN: ren-opt %s --split-input-file --verify-diagnostics
!c = !ring.poly<4, [17], coeff>
func.func @root(%x: !c) {
  // expected-error @below {{needs a root whose power 4 is -1 modulo 17}}
  %v = ring.evaluate %x, 4 : !c
  return
}
func.func @domain(%x: !c) {
  // expected-error @below {{gives a poly in the 'ntt' domain}}
  %v = ring.interpolate %x, 2 : !c
  return
}
func.func @size() {
  // expected-error @below {{needs residues that fill a tensor<1x4xi64>}}
  %d = ring.dense {residues = dense<1> : tensor<1x8xi64>} : !c
  return
}
func.func @range() {
  // expected-error @below {{has a residue outside [0, 17)}}
  %d = ring.dense {residues = dense<[[0, 1, -1, 2]]> : tensor<1x4xi64>} : !c
  return
}
func.func @label() {
  // expected-error @below {{gives a poly in the 'coeff' domain}}
  %d = ring.dense {residues = dense<1> : tensor<1x4xi64>} : !ring.poly<4, [17], ntt>
  return
}
