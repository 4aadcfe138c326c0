#!/usr/bin/env bash
# make_sdk.sh FOLDER: the least that the Android Gradle Plugin takes for an SDK, for machines that
# cannot install Google's. The platform is the real Android 16 framework, as Robolectric publishes
# it, with the JDK's java.* classes. The plugin brings its own aapt2, D8 and signer, and checks
# only that the build tools' files exist.
set -euo pipefail
sdk=$1
platform=$sdk/platforms/android-36
tools=$sdk/build-tools/36.0.0
version=16-robolectric-13921718
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf "$sdk"
mkdir -p "$platform" "$tools/lib" "$sdk/platform-tools"

mvn -q -B dependency:copy -Dartifact="org.robolectric:android-all:$version" -DoutputDirectory="$work"
"$JAVA_HOME/bin/jimage" extract --dir "$work" --include 'regex:/java.base/javax?/.*' "$JAVA_HOME/lib/modules"
# jlink generates these itself.
rm "$work"/java.base/java/lang/invoke/{*\$Holder,BoundMethodHandle\$Species_*}.class
"$JAVA_HOME/bin/jar" -c0Mf "$platform/core-for-system-modules.jar" -C "$work/java.base" .
"$JAVA_HOME/bin/java" --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED \
    "$(dirname "$0")/Signatures.java" "$platform/android.jar" \
    '(android|java|org/json|org/xmlpull|res)/.*|resources.arsc|AndroidManifest.xml' \
    "$work/android-all-$version.jar" "$platform/core-for-system-modules.jar"

printf 'AndroidVersion.ApiLevel=36\nPlatform.Version=16\nPkg.Revision=1\n' >"$platform/source.properties"
printf 'ro.build.version.sdk=36\nro.build.version.release=16\nro.build.version.codename=REL\n' >"$platform/build.prop"
touch "$platform/framework.aidl"
# The same framework stands for an older one, for the checks that compare version numbers.
cp -al "$platform" "$sdk/platforms/android-34"
sed -i 's/=36$/=34/; s/=16$/=14/' "$sdk"/platforms/android-34/{source.properties,build.prop}
echo Pkg.Revision=36.0.0 | tee "$tools/source.properties" >"$sdk/platform-tools/source.properties"
(cd "$tools" && touch aapt aapt2 aidl dexdump lld llvm-rs-cc bcc_compat split-select zipalign \
    {arm-linux-androideabi,aarch64-linux-android,i686-linux-android,x86_64-linux-android,mipsel-linux-android}-ld)
mkdir -p "$tools"/renderscript/{include,clang-include} "$tools/lld-bin" && touch "$tools/lld-bin/lld"
"$JAVA_HOME/bin/jar" -cf "$tools/core-lambda-stubs.jar" -C "$work/java.base" java/lang/invoke/LambdaMetafactory.class
