! Part of heddle.f90: Fortran arrays as data, and views as Fortran pointers. Each rank has a procedure
! of its own, since gfortran warns every caller that passes an undefined pointer to one of assumed rank.

recursive type(heddle_data) function register_array(rt, home, extents, bits) result(data)
    type(c_ptr), intent(in) :: rt, home
    integer(c_size_t), intent(in) :: extents(:)
    integer, intent(in) :: bits
    integer(c_size_t) :: three(3)
    three = reshape(extents, [3], pad=[1_c_size_t])
    three(3) = product(extents(3:))
    data = heddle_block(rt, home, three(1), three(2), three(3), 0_c_size_t, 0_c_size_t, given(bits / 8))
end function

pure recursive integer(c_intptr_t) function common_factor(a, b) result(factor)
    integer(c_intptr_t), intent(in) :: a, b
    factor = a
    if (b /= 0) factor = common_factor(b, mod(a, b))
end function

! A tensor as a section of an array of rank 3, if it has this rank and element, and its dimensions are in order.
recursive type(section) function section_of(tensor, bits, dimensions) result(s)
    type(heddle_tensor), intent(in) :: tensor
    integer, intent(in) :: bits, dimensions
    integer(c_intptr_t) :: extent(heddle_max_dims), stride(3), reach(3), pitch(3)
    integer :: d
    extent = merge(tensor%extent, 1_c_size_t, [(d <= tensor%dims, d = 1, heddle_max_dims)])
    s%fits = tensor%element_size == bits / 8 .and. all(extent(dimensions + 1:) == 1)
    if (any(extent == 0)) then
        s = section(s%fits, c_loc(no_elements), padded=max(extent(:3), 1_c_intptr_t), from=1, to=extent(:3), by=1)
        return
    end if
    stride = merge(tensor%stride(:3), 0_c_intptr_t, extent(:3) > 1)
    reach = abs(stride) * (extent(:3) - 1)
    pitch = [1_c_intptr_t, common_factor(abs(stride(2)), abs(stride(3))), abs(stride(3))]
    if (pitch(2) == 0) pitch(2) = reach(1) + 1
    if (pitch(3) == 0) pitch(3) = reach(2) + pitch(2)
    s%fits = s%fits .and. c_associated(tensor%ptr) .and. all(reach(:2) < pitch(2:))
    s%padded = [pitch(2:) / pitch(:2), extent(3)]
    s%by = merge(stride / pitch, 1_c_intptr_t, stride /= 0)
    s%from = 1 + merge(reach / pitch, 0_c_intptr_t, stride < 0)
    s%to = s%from + s%by * (extent(:3) - 1)
    s%lowest = transfer(transfer(tensor%ptr, 0_c_intptr_t) - sum(reach, stride < 0) * (bits / 8), s%lowest)
end function

recursive type(heddle_data) function array_double(rt, a) result(data)
    type(c_ptr), intent(in) :: rt
    real(c_double), pointer, contiguous, intent(in) :: a(..)
    data = register_array(rt, c_loc(a), shape(a, c_size_t), storage_size(a))
end function

recursive subroutine double_1(call, index, array)
    real(c_double), pointer, intent(out) :: array(:)
    real(c_double), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), 1, 1)
end subroutine

recursive subroutine double_2(call, index, array)
    real(c_double), pointer, intent(out) :: array(:, :)
    real(c_double), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), s%from(2):s%to(2):s%by(2), 1)
end subroutine

recursive subroutine double_3(call, index, array)
    real(c_double), pointer, intent(out) :: array(:, :, :)
    real(c_double), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), s%from(2):s%to(2):s%by(2), s%from(3):s%to(3):s%by(3))
end subroutine

recursive type(heddle_data) function array_float(rt, a) result(data)
    type(c_ptr), intent(in) :: rt
    real(c_float), pointer, contiguous, intent(in) :: a(..)
    data = register_array(rt, c_loc(a), shape(a, c_size_t), storage_size(a))
end function

recursive subroutine float_1(call, index, array)
    real(c_float), pointer, intent(out) :: array(:)
    real(c_float), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), 1, 1)
end subroutine

recursive subroutine float_2(call, index, array)
    real(c_float), pointer, intent(out) :: array(:, :)
    real(c_float), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), s%from(2):s%to(2):s%by(2), 1)
end subroutine

recursive subroutine float_3(call, index, array)
    real(c_float), pointer, intent(out) :: array(:, :, :)
    real(c_float), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), s%from(2):s%to(2):s%by(2), s%from(3):s%to(3):s%by(3))
end subroutine

recursive type(heddle_data) function array_double_complex(rt, a) result(data)
    type(c_ptr), intent(in) :: rt
    complex(c_double_complex), pointer, contiguous, intent(in) :: a(..)
    data = register_array(rt, c_loc(a), shape(a, c_size_t), storage_size(a))
end function

recursive subroutine double_complex_1(call, index, array)
    complex(c_double_complex), pointer, intent(out) :: array(:)
    complex(c_double_complex), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), 1, 1)
end subroutine

recursive subroutine double_complex_2(call, index, array)
    complex(c_double_complex), pointer, intent(out) :: array(:, :)
    complex(c_double_complex), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), s%from(2):s%to(2):s%by(2), 1)
end subroutine

recursive subroutine double_complex_3(call, index, array)
    complex(c_double_complex), pointer, intent(out) :: array(:, :, :)
    complex(c_double_complex), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), s%from(2):s%to(2):s%by(2), s%from(3):s%to(3):s%by(3))
end subroutine

recursive type(heddle_data) function array_float_complex(rt, a) result(data)
    type(c_ptr), intent(in) :: rt
    complex(c_float_complex), pointer, contiguous, intent(in) :: a(..)
    data = register_array(rt, c_loc(a), shape(a, c_size_t), storage_size(a))
end function

recursive subroutine float_complex_1(call, index, array)
    complex(c_float_complex), pointer, intent(out) :: array(:)
    complex(c_float_complex), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), 1, 1)
end subroutine

recursive subroutine float_complex_2(call, index, array)
    complex(c_float_complex), pointer, intent(out) :: array(:, :)
    complex(c_float_complex), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), s%from(2):s%to(2):s%by(2), 1)
end subroutine

recursive subroutine float_complex_3(call, index, array)
    complex(c_float_complex), pointer, intent(out) :: array(:, :, :)
    complex(c_float_complex), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), s%from(2):s%to(2):s%by(2), s%from(3):s%to(3):s%by(3))
end subroutine

recursive type(heddle_data) function array_int32(rt, a) result(data)
    type(c_ptr), intent(in) :: rt
    integer(c_int32_t), pointer, contiguous, intent(in) :: a(..)
    data = register_array(rt, c_loc(a), shape(a, c_size_t), storage_size(a))
end function

recursive subroutine int32_1(call, index, array)
    integer(c_int32_t), pointer, intent(out) :: array(:)
    integer(c_int32_t), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), 1, 1)
end subroutine

recursive subroutine int32_2(call, index, array)
    integer(c_int32_t), pointer, intent(out) :: array(:, :)
    integer(c_int32_t), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), s%from(2):s%to(2):s%by(2), 1)
end subroutine

recursive subroutine int32_3(call, index, array)
    integer(c_int32_t), pointer, intent(out) :: array(:, :, :)
    integer(c_int32_t), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), s%from(2):s%to(2):s%by(2), s%from(3):s%to(3):s%by(3))
end subroutine

recursive type(heddle_data) function array_int64(rt, a) result(data)
    type(c_ptr), intent(in) :: rt
    integer(c_int64_t), pointer, contiguous, intent(in) :: a(..)
    data = register_array(rt, c_loc(a), shape(a, c_size_t), storage_size(a))
end function

recursive subroutine int64_1(call, index, array)
    integer(c_int64_t), pointer, intent(out) :: array(:)
    integer(c_int64_t), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), 1, 1)
end subroutine

recursive subroutine int64_2(call, index, array)
    integer(c_int64_t), pointer, intent(out) :: array(:, :)
    integer(c_int64_t), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), s%from(2):s%to(2):s%by(2), 1)
end subroutine

recursive subroutine int64_3(call, index, array)
    integer(c_int64_t), pointer, intent(out) :: array(:, :, :)
    integer(c_int64_t), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (s%fits) array => whole(s%from(1):s%to(1):s%by(1), s%from(2):s%to(2):s%by(2), s%from(3):s%to(3):s%by(3))
end subroutine
