! The assertion that the Fortran tests share.
module expectations
    use heddle, only: heddle_error
    implicit none
contains
    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (.not. holds) error stop what // ': ' // heddle_error()
    end subroutine
end module
