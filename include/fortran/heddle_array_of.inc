! Part of heddle.f90: how heddle_array_of begins, for any type and rank of `array`.
type(c_ptr), intent(in) :: call
integer(c_int), intent(in) :: index
type(section) :: s

s = section_of(heddle_tensor_of(call, index), storage_size(whole), rank(array))
if (s%fits) call c_f_pointer(s%lowest, whole, s%padded)
nullify(array)
