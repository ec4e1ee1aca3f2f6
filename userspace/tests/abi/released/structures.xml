<abi-corpus version='2.1'>
  <elf-variable-symbols>
    <elf-symbol name='a_twheel_cell' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_config' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_event' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_info' size='64' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_list' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_op' size='40' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_submit' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_task' size='64' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-variable-symbols>
  <abi-instr address-size='64' path='&lt;stdin&gt;' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='type-id-1' size-in-bits='96' id='type-id-2'>
      <subrange length='3' type-id='type-id-3' id='type-id-4'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='type-id-5' size-in-bits='24' id='type-id-6'>
      <subrange length='3' type-id='type-id-3' id='type-id-4'/>
    </array-type-def>
    <type-decl name='int' size-in-bits='32' id='type-id-7'/>
    <type-decl name='long int' size-in-bits='64' id='type-id-8'/>
    <type-decl name='long long int' size-in-bits='64' id='type-id-9'/>
    <class-decl name='twheel_cell' size-in-bits='128' is-struct='yes' visibility='default' id='type-id-10'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='deadline_ns' type-id='type-id-11' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='index' type-id='type-id-12' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_config' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-13'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='resolution_ns' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_timers' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cells' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='flags' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='type-id-14' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_event' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-15'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='deadline_ns' type-id='type-id-16' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='overruns' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='clock' type-id='type-id-5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='232'>
        <var-decl name='reserved' type-id='type-id-6' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_info' size-in-bits='512' is-struct='yes' visibility='default' id='type-id-17'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='features' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='tick_ns' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='resolution_ns' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='max_timers' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='pending' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='expired' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='cells' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='reserved' type-id='type-id-2' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_list' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-18'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ops' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='cursor' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='count' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='flags' type-id='type-id-1' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_op' size-in-bits='320' is-struct='yes' visibility='default' id='type-id-19'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='time_ns' type-id='type-id-16' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='interval_ns' type-id='type-id-16' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='opcode' type-id='type-id-5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='264'>
        <var-decl name='clock' type-id='type-id-5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='272'>
        <var-decl name='flags' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='cell' type-id='type-id-1' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_submit' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-21'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ops' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='results' type-id='type-id-14' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='count' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='flags' type-id='type-id-1' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_task' size-in-bits='512' is-struct='yes' visibility='default' id='type-id-22'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='handle' type-id='type-id-23' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='callback' type-id='type-id-24' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='arg' type-id='type-id-25' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='deadline_ns' type-id='type-id-26' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='interval_ns' type-id='type-id-26' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='cron' type-id='type-id-27' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='overruns' type-id='type-id-12' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='clock' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reserved' type-id='type-id-23' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='type-id-8' id='type-id-28'/>
    <typedef-decl name='__s64' type-id='type-id-9' id='type-id-16'/>
    <typedef-decl name='__u16' type-id='type-id-29' id='type-id-20'/>
    <typedef-decl name='__u32' type-id='type-id-30' id='type-id-1'/>
    <typedef-decl name='__u64' type-id='type-id-31' id='type-id-14'/>
    <typedef-decl name='__u8' type-id='type-id-32' id='type-id-5'/>
    <typedef-decl name='__uint32_t' type-id='type-id-30' id='type-id-33'/>
    <typedef-decl name='__uint64_t' type-id='type-id-3' id='type-id-34'/>
    <typedef-decl name='int64_t' type-id='type-id-28' id='type-id-26'/>
    <typedef-decl name='twheel_callback' type-id='type-id-35' id='type-id-36'/>
    <typedef-decl name='uint32_t' type-id='type-id-33' id='type-id-12'/>
    <typedef-decl name='uint64_t' type-id='type-id-34' id='type-id-23'/>
    <type-decl name='unsigned char' size-in-bits='8' id='type-id-32'/>
    <type-decl name='unsigned int' size-in-bits='32' id='type-id-30'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='type-id-3'/>
    <type-decl name='unsigned long long int' size-in-bits='64' id='type-id-31'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='type-id-29'/>
    <qualified-type-def type-id='type-id-37' const='yes' id='type-id-38'/>
    <pointer-type-def type-id='type-id-38' size-in-bits='64' id='type-id-27'/>
    <qualified-type-def type-id='type-id-22' const='yes' id='type-id-39'/>
    <pointer-type-def type-id='type-id-39' size-in-bits='64' id='type-id-40'/>
    <pointer-type-def type-id='type-id-26' size-in-bits='64' id='type-id-11'/>
    <pointer-type-def type-id='type-id-36' size-in-bits='64' id='type-id-24'/>
    <pointer-type-def type-id='type-id-41' size-in-bits='64' id='type-id-42'/>
    <pointer-type-def type-id='type-id-43' size-in-bits='64' id='type-id-25'/>
    <class-decl name='twheel_cron' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-37'/>
    <class-decl name='twheel_sched' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-41'/>
    <type-decl name='void' id='type-id-43'/>
    <var-decl name='a_twheel_cell' type-id='type-id-10' mangled-name='a_twheel_cell' visibility='default' elf-symbol-id='a_twheel_cell'/>
    <var-decl name='a_twheel_config' type-id='type-id-13' mangled-name='a_twheel_config' visibility='default' elf-symbol-id='a_twheel_config'/>
    <var-decl name='a_twheel_event' type-id='type-id-15' mangled-name='a_twheel_event' visibility='default' elf-symbol-id='a_twheel_event'/>
    <var-decl name='a_twheel_info' type-id='type-id-17' mangled-name='a_twheel_info' visibility='default' elf-symbol-id='a_twheel_info'/>
    <var-decl name='a_twheel_list' type-id='type-id-18' mangled-name='a_twheel_list' visibility='default' elf-symbol-id='a_twheel_list'/>
    <var-decl name='a_twheel_op' type-id='type-id-19' mangled-name='a_twheel_op' visibility='default' elf-symbol-id='a_twheel_op'/>
    <var-decl name='a_twheel_submit' type-id='type-id-21' mangled-name='a_twheel_submit' visibility='default' elf-symbol-id='a_twheel_submit'/>
    <var-decl name='a_twheel_task' type-id='type-id-22' mangled-name='a_twheel_task' visibility='default' elf-symbol-id='a_twheel_task'/>
    <function-type size-in-bits='64' id='type-id-35'>
      <parameter type-id='type-id-42'/>
      <parameter type-id='type-id-40'/>
      <return type-id='type-id-43'/>
    </function-type>
  </abi-instr>
</abi-corpus>
