! Part of heddle.f90: the functions on data that take text, procedures or optional arguments.

recursive integer(c_int) function heddle_name(rt, data, name)
    type(c_ptr), intent(in) :: rt
    type(heddle_data), intent(in) :: data
    character(*), intent(in) :: name
    interface
        integer(c_int) function c_name(rt, data, name) bind(c, name='heddle_name')
            import
            type(c_ptr), value :: rt
            type(heddle_data), value :: data
            character(kind=c_char), intent(in) :: name(*)
        end function
    end interface
    heddle_name = c_name(rt, data, c_text(name))
end function

recursive integer(c_int) function heddle_partition(rt, data, rows, cols, layers)
    type(c_ptr), intent(in) :: rt
    type(heddle_data), intent(in) :: data
    integer, intent(in), optional :: rows, cols, layers
    interface
        integer(c_int) function c_partition(rt, data, rows, cols, layers) bind(c, name='heddle_partition')
            import
            type(c_ptr), value :: rt
            type(heddle_data), value :: data
            integer(c_size_t), value :: rows, cols, layers
        end function
    end interface
    heddle_partition = c_partition(rt, data, given(rows), given(cols), given(layers))
end function

recursive type(heddle_data) function heddle_tile(rt, parent, i, j, k)
    type(c_ptr), intent(in) :: rt
    type(heddle_data), intent(in) :: parent
    integer, intent(in), optional :: i, j, k
    interface
        type(heddle_data) function c_tile(rt, parent, i, j, k) bind(c, name='heddle_tile')
            import
            type(c_ptr), value :: rt
            type(heddle_data), value :: parent
            integer(c_size_t), value :: i, j, k
        end function
    end interface
    heddle_tile = c_tile(rt, parent, given(i), given(j), given(k))
end function

! Places count from 0. Dimensions that are left out, such as those that heddle_array adds, get their first element.
recursive type(heddle_data) function heddle_slice(rt, data, first, extent, step)
    type(c_ptr), intent(in) :: rt
    type(heddle_data), intent(in) :: data
    integer, intent(in) :: first(:), extent(:)
    integer, intent(in), optional :: step(:)
    interface
        type(heddle_data) function c_slice(rt, data, first, extent, step) bind(c, name='heddle_slice')
            import
            type(c_ptr), value :: rt
            type(heddle_data), value :: data
            integer(c_size_t), intent(in) :: first(*), extent(*), step(*)
        end function
    end interface
    heddle_slice = c_slice(rt, data, for_all_dims(0, first), for_all_dims(1, extent), for_all_dims(1, step))
end function

pure recursive function for_all_dims(rest, numbers)
    integer, intent(in) :: rest
    integer, intent(in), optional :: numbers(:)
    integer(c_size_t) :: for_all_dims(heddle_max_dims)
    for_all_dims = rest
    if (present(numbers)) for_all_dims = reshape(numbers, [heddle_max_dims], pad=[rest])
end function

recursive integer(c_int) function heddle_resize(call, index, extent)
    type(c_ptr), intent(in) :: call
    integer(c_int), intent(in) :: index
    integer, intent(in) :: extent(:)
    interface
        integer(c_int) function c_resize(call, index, extent) bind(c, name='heddle_resize')
            import
            type(c_ptr), value :: call
            integer(c_int), value :: index
            integer(c_size_t), intent(in) :: extent(*)
        end function
    end interface
    heddle_resize = c_resize(call, index, for_all_dims(1, extent))
end function

recursive integer(c_int) function heddle_set_initialiser(rt, data, codelet)
    type(c_ptr), intent(in) :: rt
    type(heddle_data), intent(in) :: data
    type(heddle_codelet), target, intent(in), optional :: codelet
    type(c_ptr) :: address
    interface
        integer(c_int) function c_set_initialiser(rt, data, codelet) bind(c, name='heddle_set_initialiser')
            import
            type(c_ptr), value :: rt, codelet
            type(heddle_data), value :: data
        end function
    end interface
    address = c_null_ptr
    if (present(codelet)) address = address_of(codelet)
    heddle_set_initialiser = c_set_initialiser(rt, data, address)
end function

recursive subroutine heddle_define_layout(layout, name, packed_size, pack, unpack, create, destroy, copy)
    type(heddle_layout), target, intent(out) :: layout
    character(*), intent(in) :: name
    procedure(heddle_sizer) :: packed_size
    procedure(heddle_packer) :: pack, unpack
    procedure(heddle_creator), optional :: create
    procedure(heddle_destroyer), optional :: destroy
    procedure(heddle_copier), optional :: copy
    layout%name = c_text(name)
    layout%c = c_layout(c_sizeof(layout%c), c_loc(layout%name), c_funloc(packed_size), c_funloc(pack), &
                        c_funloc(unpack))
    if (present(create)) layout%c%create = c_funloc(create)
    if (present(destroy)) layout%c%destroy = c_funloc(destroy)
    if (present(copy)) layout%c%copy = c_funloc(copy)
end subroutine

recursive type(heddle_data) function heddle_object_like(rt, layout, model)
    type(c_ptr), intent(in) :: rt, model
    type(heddle_layout), target, intent(in) :: layout
    interface
        type(heddle_data) function c_object_like(rt, layout, model) bind(c, name='heddle_object_like')
            import
            type(c_ptr), value :: rt, layout, model
        end function
    end interface
    heddle_object_like = c_object_like(rt, c_loc(layout%c), model)
end function

recursive type(heddle_data) function heddle_object(rt, layout, object)
    type(c_ptr), intent(in) :: rt, object
    type(heddle_layout), target, intent(in) :: layout
    interface
        type(heddle_data) function c_object(rt, layout, object) bind(c, name='heddle_object')
            import
            type(c_ptr), value :: rt, layout, object
        end function
    end interface
    heddle_object = c_object(rt, c_loc(layout%c), object)
end function

recursive integer(c_int) function heddle_acquire_async(rt, access, memory, granted, user)
    type(c_ptr), intent(in) :: rt
    type(heddle_arg), intent(in) :: access
    integer(c_int), intent(in) :: memory
    procedure(heddle_grant_callback) :: granted
    type(c_ptr), intent(in), optional :: user
    interface
        integer(c_int) function c_acquire_async(rt, access, memory, granted, user) &
            bind(c, name='heddle_acquire_async')
            import
            type(c_ptr), value :: rt, user
            type(heddle_arg), value :: access
            integer(c_int), value :: memory
            type(c_funptr), value :: granted
        end function
    end interface
    heddle_acquire_async = c_acquire_async(rt, access, memory, c_funloc(granted), or_null(user))
end function
