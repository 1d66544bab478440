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

! Whether a view is a section of an array of this rank and element, whose shape is then `padded`.
recursive logical function is_section(view, bits, dimensions, padded)
    type(heddle_view), intent(in) :: view
    integer, intent(in) :: bits, dimensions
    integer(c_size_t), intent(out) :: padded(3)
    integer(c_size_t) :: extents(3)
    extents = [view%rows, view%cols, view%layers]
    padded = [max(view%ld, view%rows, 1_c_size_t), view%cols, view%layers]
    if (view%layers > 1) padded(2) = view%plane / padded(1)
    is_section = c_associated(view%ptr) .and. view%element_size == bits / 8 .and. &
                 all(extents(dimensions + 1:) == 1) .and. &
                 (view%layers <= 1 .or. padded(1) * padded(2) == view%plane)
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
    if (fits) array => whole(:view%rows, 1, 1)
end subroutine

recursive subroutine double_2(call, index, array)
    real(c_double), pointer, intent(out) :: array(:, :)
    real(c_double), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (fits) array => whole(:view%rows, :view%cols, 1)
end subroutine

recursive subroutine double_3(call, index, array)
    real(c_double), pointer, intent(out) :: array(:, :, :)
    real(c_double), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (fits) array => whole(:view%rows, :view%cols, :)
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
    if (fits) array => whole(:view%rows, 1, 1)
end subroutine

recursive subroutine float_2(call, index, array)
    real(c_float), pointer, intent(out) :: array(:, :)
    real(c_float), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (fits) array => whole(:view%rows, :view%cols, 1)
end subroutine

recursive subroutine float_3(call, index, array)
    real(c_float), pointer, intent(out) :: array(:, :, :)
    real(c_float), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (fits) array => whole(:view%rows, :view%cols, :)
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
    if (fits) array => whole(:view%rows, 1, 1)
end subroutine

recursive subroutine double_complex_2(call, index, array)
    complex(c_double_complex), pointer, intent(out) :: array(:, :)
    complex(c_double_complex), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (fits) array => whole(:view%rows, :view%cols, 1)
end subroutine

recursive subroutine double_complex_3(call, index, array)
    complex(c_double_complex), pointer, intent(out) :: array(:, :, :)
    complex(c_double_complex), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (fits) array => whole(:view%rows, :view%cols, :)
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
    if (fits) array => whole(:view%rows, 1, 1)
end subroutine

recursive subroutine float_complex_2(call, index, array)
    complex(c_float_complex), pointer, intent(out) :: array(:, :)
    complex(c_float_complex), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (fits) array => whole(:view%rows, :view%cols, 1)
end subroutine

recursive subroutine float_complex_3(call, index, array)
    complex(c_float_complex), pointer, intent(out) :: array(:, :, :)
    complex(c_float_complex), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (fits) array => whole(:view%rows, :view%cols, :)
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
    if (fits) array => whole(:view%rows, 1, 1)
end subroutine

recursive subroutine int32_2(call, index, array)
    integer(c_int32_t), pointer, intent(out) :: array(:, :)
    integer(c_int32_t), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (fits) array => whole(:view%rows, :view%cols, 1)
end subroutine

recursive subroutine int32_3(call, index, array)
    integer(c_int32_t), pointer, intent(out) :: array(:, :, :)
    integer(c_int32_t), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (fits) array => whole(:view%rows, :view%cols, :)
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
    if (fits) array => whole(:view%rows, 1, 1)
end subroutine

recursive subroutine int64_2(call, index, array)
    integer(c_int64_t), pointer, intent(out) :: array(:, :)
    integer(c_int64_t), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (fits) array => whole(:view%rows, :view%cols, 1)
end subroutine

recursive subroutine int64_3(call, index, array)
    integer(c_int64_t), pointer, intent(out) :: array(:, :, :)
    integer(c_int64_t), pointer :: whole(:, :, :)
    include 'heddle_array_of.inc'
    if (fits) array => whole(:view%rows, :view%cols, :)
end subroutine
