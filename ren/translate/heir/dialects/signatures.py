"""What each of HEIR's ops asks of its types. A rule gets the op, its operands' and its results'."""

from __future__ import annotations

from dataclasses import replace
from math import prod

from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, i1
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

from ren.translate.heir.dialects.types import (
    ModIntType,
    Polynomial,
    PolynomialType,
    RnsType,
    element_of,
    moduli_of,
    polynomial_of,
    shape_of,
    with_element,
)


def integer_property(op: Operation, name: str) -> int:
    found = op.properties.get(name)
    if not isinstance(found, IntegerAttr):
        raise VerifyException(f"needs an integer '{name}'")
    return int(found.value.data)


def _expect(found: object, wanted: object, what: str) -> None:
    if found != wanted:
        raise VerifyException(f"needs {what} to be {wanted}, not {found}")


def _poly(type_: Attribute) -> Polynomial:
    if (poly := polynomial_of(type_)) is None:
        raise VerifyException(f"needs a polynomial, not {type_}")
    return poly


def _moduli(type_: Attribute, *kinds: type[Attribute]) -> tuple[int, ...]:
    kinds = kinds or (ModIntType, RnsType)
    if not isinstance(element_of(type_), kinds):
        raise VerifyException(f"needs {' or '.join(f'!{k.name}' for k in kinds)}, not {type_}")
    return moduli_of(type_)


def _same_shape(first: Attribute, *others: Attribute) -> None:
    for other in others:
        _expect(list(shape_of(other)), list(shape_of(first)), "the shape")


def one_type(op: Operation, first: Attribute, *others: Attribute) -> None:
    for other in others:
        _expect(other, first, "every operand and the result")


def ring_arithmetic(op: Operation, *types: Attribute) -> None:
    one_type(op, *types)
    _poly(types[0])


def modular_arithmetic(op: Operation, *types: Attribute) -> None:
    one_type(op, *types)
    _moduli(types[0])


def polynomial_constant(op: Operation, result: Attribute) -> None:
    _moduli(result, PolynomialType)
    _expect(list(shape_of(result)), [], "the shape")


def mul_scalar(op: Operation, poly: Attribute, scalar: Attribute, result: Attribute) -> None:
    _expect(scalar, _poly(poly).ring.coefficient, "the scalar")
    _expect(result, poly, "the result")


def monomial(op: Operation, scalar: Attribute, degree: Attribute, result: Attribute) -> None:
    polynomial_constant(op, result)
    _expect(scalar, _poly(result).ring.coefficient, "the coefficient")
    _expect(degree, IndexType(), "the degree")


def monomial_mul(op: Operation, poly: Attribute, degree: Attribute, result: Attribute) -> None:
    _expect("eval" if _poly(poly).is_eval else "coeff", "coeff", "the form")
    _expect(degree, IndexType(), "the degree")
    _expect(result, poly, "the result")


def leading_term(op: Operation, poly: Attribute, degree: Attribute, scalar: Attribute) -> None:
    monomial(op, scalar, degree, poly)
    monomial_mul(op, poly, degree, poly)


def transformed(type_: Attribute) -> Attribute:
    poly = _poly(type_)
    return with_element(type_, PolynomialType(replace(poly, is_eval=not poly.is_eval)))


def transform(op: Operation, source: Attribute, result: Attribute) -> None:
    form = "eval" if op.name == "polynomial.intt" else "coeff"
    _expect("eval" if _poly(source).is_eval else "coeff", form, "the operand's form")
    _expect(result, transformed(source), "the result")


def from_tensor(op: Operation, tensor: Attribute, poly: Attribute) -> None:
    ring, shape = _poly(poly).ring, shape_of(tensor)
    _expect(element_of(tensor), ring.coefficient, "the tensor's elements")
    if not shape or shape[:-1] != shape_of(poly):
        raise VerifyException(f"needs one more axis than {poly} has, not {tensor}")
    if shape[-1] > (ring.degree or shape[-1]):
        raise VerifyException(f"has {shape[-1]} coefficients for a ring of degree {ring.degree}")


def to_tensor(op: Operation, poly: Attribute, tensor: Attribute) -> None:
    from_tensor(op, tensor, poly)
    length = shape_of(tensor)[-1]
    _expect(length, _poly(poly).ring.degree or length, "the tensor's length")


def other_coefficients(op: Operation, source: Attribute, result: Attribute) -> None:
    _same_shape(source, result)
    before, after = _poly(source), _poly(result)
    if (before.ring.modulus, before.is_eval) != (after.ring.modulus, after.is_eval):
        raise VerifyException("cannot change the polynomial modulus or the form")


def coefficientwise(op: Operation, source: Attribute, result: Attribute) -> None:
    other_coefficients(op, source, result)
    block = op.regions[0].first_block
    if block is None or block.last_op is None or block.last_op.name != "polynomial.yield":
        raise VerifyException("needs a body that ends in polynomial.yield")
    found = ", ".join(map(str, (*block.arg_types, *block.last_op.operand_types)))
    wanted = f"{_poly(source).ring.coefficient}, index, {_poly(result).ring.coefficient}"
    _expect(found, wanted, "the body's arguments and its result")


def _picks(source: Attribute, result: Attribute, start: int, size: int) -> None:
    moduli = moduli_of(source)
    if start < 0 or size < 1 or start + size > len(moduli):
        raise VerifyException(f"takes {size} limbs from limb {start}, but there are {len(moduli)}")
    _expect(list(moduli_of(result)), list(moduli[start : start + size]), "the result's moduli")


def extract_slice(op: Operation, source: Attribute, result: Attribute) -> None:
    (other_coefficients if op.dialect_name() == "polynomial" else other_basis)(op, source, result)
    _picks(source, result, integer_property(op, "start"), integer_property(op, "size"))


def extract_residue(op: Operation, source: Attribute, result: Attribute) -> None:
    other_basis(op, source, result)
    _picks(source, result, integer_property(op, "index"), 1)


def other_basis(op: Operation, source: Attribute, result: Attribute) -> None:
    _same_shape(source, result)
    _moduli(source)
    _moduli(result)


def convert_basis(op: Operation, source: Attribute, result: Attribute) -> None:
    other_basis(op, source, result)
    _expect(op.properties["targetBasis"], element_of(result), "targetBasis")
    if prod(moduli_of(source)) % 2 == 0:
        raise VerifyException("needs odd moduli")


def mod_switch(op: Operation, source: Attribute, result: Attribute) -> None:
    other_basis(op, source, result)
    if isinstance(element_of(source), RnsType):
        _expect(prod(_moduli(result, ModIntType)), prod(moduli_of(source)), "the result's modulus")


def encapsulate(op: Operation, integers: Attribute, residues: Attribute) -> None:
    limbs = [len(_moduli(residues))]
    if not isinstance(element_of(integers), IntegerType):
        raise VerifyException(f"needs integers, not {integers}")
    shape = [*shape_of(residues), *(limbs if isinstance(element_of(residues), RnsType) else [])]
    _expect(list(shape_of(integers)), shape, "the integers' shape")


def lift(op: Operation, residues: Attribute, integers: Attribute) -> None:
    encapsulate(op, integers, residues)
    if integer_property(op, "lift_type") not in (0, 1):
        raise VerifyException("is either standard (lift_type 0) or centered (1)")


def packed(limbs: list[Attribute]) -> Attribute:
    types = tuple(limb for limb in map(element_of, limbs) if isinstance(limb, ModIntType))
    if not limbs or len(types) < len(limbs):
        raise VerifyException("takes one or more !mod_arith.int")
    return with_element(limbs[0], RnsType(types))


def pack(op: Operation, *types: Attribute) -> None:
    *limbs, result = types
    _same_shape(*types)
    _expect(result, packed(limbs), "the result")
    if len(set(moduli_of(result))) < len(limbs):
        raise VerifyException("needs a different modulus for each limb")


def modular_constant(op: Operation, result: Attribute) -> None:
    _moduli(result, RnsType if op.dialect_name() == "rns" else ModIntType)


def integer_arithmetic(op: Operation, *types: Attribute) -> None:
    one_type(op, *types)
    if not isinstance(element_of(types[0]), IntegerType):
        raise VerifyException(f"needs integers, not {types[0]}")


def barrett_reduce(op: Operation, source: Attribute, result: Attribute) -> None:
    integer_arithmetic(op, source, result)
    if (modulus := integer_property(op, "modulus")) < 2:
        raise VerifyException(f"needs a modulus of 2 or more, not {modulus}")
    bits, element = (modulus - 1).bit_length(), element_of(source)
    if isinstance(element, IntegerType) and not bits <= element.bitwidth <= 2 * bits:
        raise VerifyException(f"needs {bits} to {2 * bits} bits for its modulus, not {element}")


def integer_cast(op: Operation, source: Attribute, result: Attribute) -> None:
    _same_shape(source, result)
    for type_ in source, result:
        if not isinstance(element_of(type_), IntegerType | IndexType):
            raise VerifyException(f"needs integers, not {type_}")


def comparison(op: Operation, left: Attribute, right: Attribute, result: Attribute) -> None:
    _expect(right, left, "the second operand")
    integer_cast(op, left, result)
    _expect(element_of(result), i1, "the result's elements")


def select(op: Operation, condition: Attribute, *types: Attribute) -> None:
    one_type(op, *types)
    if condition != i1:
        _expect(condition, with_element(types[0], i1), "the condition")
