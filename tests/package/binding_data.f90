! The Fortran module's slices, tensors, resizable arrays and objects with no home.
module data_bodies
    use heddle
    implicit none
    integer :: live_objects = 0 ! the runtime has one worker
contains
    recursive integer(c_int) function number_cpu(call) bind(c)
        type(c_ptr), value :: call
        integer(c_int32_t), pointer :: part(:, :, :)
        integer :: i
        call heddle_array_of(call, 0, part)
        number_cpu = merge(0, heddle_failed, associated(part))
        if (associated(part)) part = 2 * part + reshape([(i, i = 1, size(part))], shape(part))
    end function

    recursive integer(c_int) function grow_cpu(call) bind(c)
        type(c_ptr), value :: call
        integer(c_int32_t), pointer :: list(:)
        type(heddle_tensor) :: before
        before = heddle_tensor_of(call, 0)
        grow_cpu = heddle_resize(call, 0, [int(before%extent(1)) + 1])
        call heddle_array_of(call, 0, list)
        list(size(list)) = size(list)
    end function

    recursive integer(c_int) function empty_cpu(call) bind(c)
        type(c_ptr), value :: call
        empty_cpu = heddle_resize(call, 0, [0])
    end function

    recursive integer(c_int) function has_shape_cpu(call) bind(c)
        type(c_ptr), value :: call
        integer(c_int32_t), pointer :: part(:, :)
        call heddle_array_of(call, 0, part)
        has_shape_cpu = heddle_failed
        if (.not. associated(part)) return
        if (all(shape(part) == [heddle_int_of(call, 1), heddle_int_of(call, 2)])) has_shape_cpu = 0
    end function

    recursive integer(c_int) function set_cpu(call) bind(c)
        type(c_ptr), value :: call
        type(heddle_view) :: view
        integer(c_int32_t), pointer :: cell
        view = heddle_view_of(call, 0)
        call c_f_pointer(view%ptr, cell)
        cell = cell + 1
        set_cpu = 0
    end function

    recursive integer(c_size_t) function cell_size(object) bind(c)
        type(c_ptr), value :: object
        cell_size = merge(4, 0, c_associated(object))
    end function

    recursive subroutine cell_pack(object, image) bind(c)
        type(c_ptr), value :: object, image
        integer(c_int32_t), pointer :: from, to
        call c_f_pointer(object, from)
        call c_f_pointer(image, to)
        to = from
    end subroutine

    recursive subroutine cell_unpack(object, image) bind(c)
        type(c_ptr), value :: object, image
        call cell_pack(image, object)
    end subroutine

    recursive integer(c_int) function cell_create(site, model, object) bind(c)
        type(heddle_site), intent(in) :: site
        type(c_ptr), value :: model
        type(c_ptr), intent(out) :: object
        integer(c_int32_t), pointer :: cell
        allocate(cell)
        object = c_loc(cell)
        call cell_pack(model, object)
        live_objects = live_objects + 1
        cell_create = merge(0, heddle_failed, site%memory == heddle_host .and. site%worker == -1)
    end function

    recursive subroutine cell_destroy(site, object) bind(c)
        type(heddle_site), intent(in) :: site
        type(c_ptr), value :: object
        integer(c_int32_t), pointer :: cell
        call c_f_pointer(object, cell)
        deallocate(cell)
        if (site%kind == heddle_cpu) live_objects = live_objects - 1
    end subroutine
end module

program binding_data
    use data_bodies
    use expectations
    implicit none
    type(c_ptr) :: rt
    integer :: i

    call expect(heddle_start(rt, 'cpus=1 cuda=0 opencl=0 models=off') == 0, 'start')
    call test_slices()
    call test_resizing()
    call test_empty_arrays()
    call test_objects()
    call expect(heddle_stop(rt) == 0, 'stop')
    call expect(live_objects == 0, 'objects are destroyed')
contains
    subroutine number(part)
        integer(c_int32_t), intent(inout) :: part(:, :, :)
        part = 2 * part + reshape([(i, i = 1, size(part))], shape(part))
    end subroutine

    subroutine test_slices()
        integer(c_int32_t), target, save :: a(7, 5, 4) = 0, expected(7, 5, 4) = 0
        type(heddle_codelet), target :: codelet
        type(heddle_data) :: whole, parts(4)
        type(heddle_tensor) :: home
        call heddle_define(codelet, 'number', cpu=number_cpu)
        whole = heddle_array(rt, a)
        parts = [heddle_slice(rt, whole, [1, 1], [3, 2]), &
                 heddle_slice(rt, whole, [6, 0, 3], [3, 3, 2], step=[-2, 2, -3]), &
                 heddle_slice(rt, whole, [2, 4, 0], [1, 2, 4], step=[1, -3, 1]), whole]
        do i = 1, size(parts)
            call expect(heddle_submit(rt, codelet, [heddle_update(parts(i))]) == 0, 'submit')
        end do
        call expect(heddle_wait(rt) == 0, 'wait')
        call number(expected(2:4, 2:3, 1:1))
        call number(expected(7:3:-2, 1:5:2, 4:1:-3))
        call number(expected(3:3, 5:2:-3, :))
        call number(expected)
        call expect(all(a == expected), 'slices are Fortran''s sections')

        call expect(heddle_describe_tensor(rt, whole, home) == 0, 'describe')
        call expect(home%dims == 3 .and. all(home%stride(:3) == [1, 7, 35]), 'the strides of the home')
        home%extent(:2) = home%extent([2, 1])
        home%stride(:2) = home%stride([2, 1])
        call expect(heddle_submit(rt, codelet, [heddle_read(heddle_subview(rt, whole, home))]) == 0, 'a transpose')
        call expect(heddle_wait(rt) == heddle_failed, 'has no pointer')
        call expect(heddle_unregister(rt, heddle_alias(rt, heddle_host, home)) == 0, 'an alias may overlap')
        call expect(heddle_unregister(rt, whole) == 0, 'unregister')
    end subroutine

    subroutine test_resizing()
        type(heddle_codelet), target :: grow, empty
        type(heddle_tensor) :: tensor
        type(heddle_data) :: list
        integer(c_int32_t), pointer :: items(:)
        call heddle_define(grow, 'grow', cpu=grow_cpu)
        call heddle_define(empty, 'empty', cpu=empty_cpu)
        tensor = heddle_tensor(element_size=4, dims=1, flags=heddle_resizable)
        tensor%extent(1) = 2
        list = heddle_register_tensor(rt, heddle_host, tensor)
        call expect(heddle_set_initialiser(rt, list, empty) == 0, 'initialise')
        do i = 1, 5
            call expect(heddle_submit(rt, grow, [heddle_update(list)]) == 0, 'submit')
        end do
        call expect(heddle_acquire(rt, heddle_read(list)) == 0, 'acquire')
        call expect(heddle_acquired_tensor(rt, list, heddle_host, tensor) == 0, 'its tensor')
        call c_f_pointer(tensor%ptr, items, tensor%extent(:1))
        call expect(size(items) == 5, 'it has grown')
        call expect(all(items == [1, 2, 3, 4, 5]), 'and kept its elements')
        call expect(heddle_release(rt, list) == 0, 'release')
        call expect(heddle_unregister(rt, list) == 0, 'unregister')
    end subroutine

    subroutine test_empty_arrays()
        type(heddle_codelet), target :: empty, has_shape
        integer(c_int32_t), allocatable, target :: no_rows(:, :)
        type(heddle_tensor) :: tensor
        type(heddle_data) :: resized, registered
        call heddle_define(empty, 'empty', cpu=empty_cpu)
        call heddle_define(has_shape, 'has shape', cpu=has_shape_cpu)
        tensor = heddle_tensor(element_size=4, dims=2, flags=heddle_resizable)
        tensor%extent(:2) = [3, 0]
        resized = heddle_register_tensor(rt, heddle_host, tensor)
        allocate(no_rows(0, 4))
        registered = heddle_array(rt, no_rows)
        call expect(heddle_submit(rt, has_shape, [heddle_write(resized), heddle_int([3, 0])]) == 0, 'submit')
        call expect(heddle_submit(rt, empty, [heddle_write(resized)]) == 0, 'submit')
        call expect(heddle_submit(rt, has_shape, [heddle_read(resized), heddle_int([0, 1])]) == 0, 'submit')
        call expect(heddle_submit(rt, has_shape, [heddle_read(registered), heddle_int([0, 4])]) == 0, 'submit')
        call expect(heddle_wait(rt) == 0, 'an empty array has a pointer of its shape')
        call expect(heddle_unregister(rt, registered) == 0, 'unregister')
    end subroutine

    subroutine test_objects()
        integer(c_int32_t), target, save :: model = 41
        integer(c_int32_t), pointer :: cell
        type(heddle_layout), target, save :: layout
        type(heddle_codelet), target :: set
        type(heddle_data) :: object
        type(heddle_view) :: view
        call heddle_define(set, 'set', cpu=set_cpu)
        call heddle_define_layout(layout, 'cell', cell_size, cell_pack, cell_unpack, cell_create, cell_destroy)
        object = heddle_object_like(rt, layout, c_loc(model))
        call expect(heddle_submit(rt, set, [heddle_write(object)]) == 0, 'submit')
        call expect(heddle_acquire(rt, heddle_read(object), view) == 0, 'acquire')
        call c_f_pointer(view%ptr, cell)
        call expect(cell == 42 .and. model == 41, 'the object is a new one')
        call expect(heddle_release(rt, object) == 0, 'release')
        call expect(heddle_wait(rt) == 0, 'wait')
    end subroutine
end program
