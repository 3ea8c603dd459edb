!coeff = !ring.poly<8, [17, 97], coeff>
!poly = !ring.poly<8, [17, 97]>
builtin.module {
  func.func @"<lambda>"(%a: !coeff {ring.device = "cpu"}, %b: !coeff {ring.device = "cpu"}) -> !poly {
    %0 = ring.mul %a, %b : !coeff -> !poly
    func.return %0 : !poly
  }
}
