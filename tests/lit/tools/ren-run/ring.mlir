// RUN: ren-run %s --arg '[1,2,3,4,0,0,0,0]' --arg '[4,3,2,1,0,0,0,0]' --check --time --profile 2>&1 \
// RUN:   | filecheck %s --check-prefixes=CHECK,REPORT
// RUN: ren-opt %s --ren-optimize --ring-to-low \
// RUN:   | ren-run --arg '[[1,2,3,4,0,0,0,0], [4,3,2,1,0,0,0,0]]' --check | filecheck %s
// RUN: rm -f %t.json
// RUN: not ren-run %s --load-plugin %S/Inputs/faulty_device.py --device faulty --check -o %t.json \
// RUN:   --arg '{"x": [1,2,3,4,0,0,0,0], "y": [4,3,2,1,0,0,0,0]}' 2>&1 | filecheck %s --check-prefix=WRONG
// RUN: not ls %t.json
!c = !ring.poly<8, [17, 97], coeff>

// CHECK-DAG: [4, 11, 20, 30, 20, 11, 4, 0]
// CHECK-DAG: [1646, 1648, 1, 3, 0, 0, 0, 0]
// REPORT-DAG: check: the results equal the interpreter's
// REPORT-DAG: compile: {{[0-9.]+}} s
// REPORT-DAG: run: {{[0-9.]+}} ms at best
// REPORT-DAG: launches, 6 limb transforms
// WRONG: error: result 0, limb 1, entry 2 is 21, but the interpreter gives 20
func.func @f(%x: !c, %y: !c) -> (!c, !c) {
  %m = ring.mul %x, %y : !c
  %d = ring.sub %x, %y : !c
  func.return %m, %d : !c, !c
}
