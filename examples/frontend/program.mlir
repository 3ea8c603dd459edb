// Three steps of a -> a^3 + X, starting from p. The loop is the front end's own, and stays.
func.func @main(%p: !calc.value) -> !calc.value {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %steps = arith.constant 3 : index
  %last = scf.for %i = %zero to %steps step %one iter_args(%a = %p) -> (!calc.value) {
    %cube = calc.power %a, 3
    %x = calc.term 1, 1
    %next = calc.add %cube, %x
    scf.yield %next : !calc.value
  }
  func.return %last : !calc.value
}
