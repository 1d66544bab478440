! Part of heddle.f90: how heddle_array_of begins, for any type and rank of `array`.
type(c_ptr), intent(in) :: call
integer(c_int), intent(in) :: index
type(heddle_view) :: view
integer(c_size_t) :: padded(3)
logical :: fits

view = heddle_view_of(call, index)
fits = is_section(view, storage_size(whole), rank(array), padded)
if (fits) call c_f_pointer(view%ptr, whole, padded)
nullify(array)
